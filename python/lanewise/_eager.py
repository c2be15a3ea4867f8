"""Runs the GEMM on real tensors. A repeated call is one lookup by the tensors' layouts, an allocation and a launch."""

import functools
import math
from typing import Any, NamedTuple

from . import _ahead, _core
from ._core import CHUNK_BYTES, BadInput
from ._frameworks import Framework, Look, Shape
from ._product import packed_strides, require_fit, shape_of_product, types_of


class Call(NamedTuple):
    """What follows from the layouts alone. Without a plan, `misfit` must be copied first, or the result is empty."""

    gpu: int
    shape: Shape
    strides: Shape  # Of a new result.
    dtype: Any
    plan: _core.Plan | None = None
    workspace_bytes: int = 0
    misfit: str = ""
    # If out is given, the bytes of a, b, c, bias and out, counted from each one's address.
    spans: tuple[range | None, ...] = ()


def compute(
    framework: Framework,
    a: Any,
    b: Any,
    c: Any,
    bias: Any,
    out: Any,
    alpha: float,
    beta: float,
    activation: str,
    out_dtype: Any,
    tf32: bool,
) -> Any:
    look, address = framework.look, framework.address
    gpu, shape, strides, dtype, plan, workspace_bytes, misfit, spans = call_for(
        framework,
        look(a),
        look(b),
        None if c is None else look(c),
        None if bias is None else look(bias),
        None if out is None else look(out),
        alpha != 1,
        beta != 0,
        activation,
        out_dtype,
        tf32,
    )
    if gpu != framework.current_gpu():
        with framework.on_gpu(gpu):
            return compute(framework, a, b, c, bias, out, alpha, beta, activation, out_dtype, tf32)
    if misfit == "d" or (spans and _overwrites_an_input(framework, (a, b, c, bias), out, spans)):
        out[...] = compute(framework, a, b, c, bias, None, alpha, beta, activation, dtype, tf32)
        return out
    if misfit:
        inputs = {"a": a, "b": b, "c": c, "bias": bias}
        inputs[misfit] = _packed(framework, misfit, inputs[misfit], shape)
        a, b, c, bias = inputs.values()
        return compute(framework, a, b, c, bias, out, alpha, beta, activation, out_dtype, tf32)

    d = framework.empty(shape, strides, dtype) if out is None else out
    if plan is None:
        return d
    workspace = framework.empty((workspace_bytes,), (1,), framework.byte) if workspace_bytes else None
    plan.run(
        address(a),
        address(b),
        0 if c is None else address(c),
        address(d),
        0 if bias is None else address(bias),
        0 if workspace is None else address(workspace),
        framework.stream(gpu),
        alpha,
        beta,
    )
    if out is not None:
        framework.note_write(out)
    return d


@functools.lru_cache(maxsize=4096)
def call_for(
    framework: Framework,
    a: Look,
    b: Look,
    c: Look | None,
    bias: Look | None,
    out: Look | None,
    scales: bool,
    adds_c: bool,
    activation: str,
    out_dtype: Any,
    tf32: bool,
) -> Call:
    """A plan may be dropped: its kernels stay loaded, since a captured graph may launch them at any time."""
    shape, gpu = shape_of_product(a[0], b[0]), a[3]
    inputs, result, dtype = types_of(framework, a[2], b[2], out[2] if out else out_dtype, tf32)
    for name, look in (("a", a), ("b", b), ("c", c), ("bias", bias), ("out", out)):
        if look is None:
            continue
        if look[3] < 0:
            raise BadInput(f"{name} is not on an NVIDIA GPU; move it to one, as .cuda() does.")
        if look[3] != gpu:
            raise BadInput(f"a is on GPU {gpu} but {name} is on GPU {look[3]}; move one.")
        if name not in ("a", "b"):
            require_fit(name, look[0], look[2], shape, dtype)
    strides = packed_strides(shape)
    if 0 in shape:
        return Call(gpu, shape, strides, dtype)
    if bias and shape[-1] > 1 and bias[1] != (1,):
        return Call(gpu, shape, strides, dtype, misfit="bias")

    problem = _core.make_problem(
        a[:2],
        b[:2],
        c[:2] if c and adds_c else None,
        out[:2] if out else (shape, strides),
        inputs,
        result,
        math.gcd(CHUNK_BYTES, a[4], b[4], out[4] if out else 0),
        scales,
        bias is not None,
        activation,
    )
    if isinstance(problem, str):
        return Call(gpu, shape, strides, dtype, misfit=problem)
    if gpu == framework.current_gpu():
        plan = _core.make_plan(gpu, problem, _ahead.before_loading)
    else:
        with framework.on_gpu(gpu):
            plan = _core.make_plan(gpu, problem, _ahead.before_loading)
    spans = tuple(_span(look) if look else None for look in (a, b, c, bias, out)) if out else ()
    return Call(gpu, shape, strides, dtype, plan, plan.workspace_bytes, "", spans)


def _span(look: Look) -> range:
    reaches = [(size - 1) * stride * look[2].itemsize for size, stride in zip(look[0], look[1], strict=True)]
    below = sum(reach for reach in reaches if reach < 0)
    return range(below, sum(reaches) - below + look[2].itemsize)


def _overwrites_an_input(
    framework: Framework, inputs: tuple[Any, ...], out: Any, spans: tuple[range | None, ...]
) -> bool:
    start, written = framework.address(out), spans[-1]
    assert written
    for index, array in enumerate(inputs):
        if read := spans[index]:
            offset = framework.address(array) - start
            if offset + read.start < written.stop and written.start < offset + read.stop:
                # The thread that reads an element of C is the one that writes it.
                is_c = index == 2
                if not (is_c and offset == 0 and (array is out or framework.look(array) == framework.look(out))):
                    return True
    return False


def _packed(framework: Framework, name: str, array: Any, result: Shape) -> Any:
    """A copy without gaps. If it had none, its batch axes are at fault, and the copy repeats what they share."""
    shape, strides, dtype, _, _ = framework.look(array)
    shape = tuple(shape)
    if strides == packed_strides(shape):
        batch = result[:-2]
        if name == "b":
            # The last axes that share B are folded into m, so they need no repeats.
            folded = next(count for count, size in enumerate(shape[-3::-1]) if size > 1)
            batch = (*batch[: len(batch) - folded], *[1] * folded)
        shape = (*batch, *shape[-2:])
    copy = framework.empty(shape, packed_strides(shape), dtype)
    copy[...] = array
    return copy
