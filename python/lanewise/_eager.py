"""Runs the GEMM on real tensors. A repeated call is one lookup by the tensors' layouts, an allocation and a launch."""

import functools
import math
from typing import Any, NamedTuple

from . import _core, _scales
from ._core import CHUNK_BYTES, BadInput
from ._frameworks import Framework, Look, Shape
from ._product import PLAIN, Kind, packed_strides, ptx_name, require_fit, shape_of_result, types_of


class Call(NamedTuple):
    """What follows from the layouts alone. Without a plan, `misfit` must be copied first, or the result is empty."""

    gpu: int
    shape: Shape
    strides: Shape  # Of a new result.
    dtype: Any
    plan: _core.Plan | None = None
    workspace_bytes: int = 0
    misfit: str = ""
    # If out is given, the bytes of a, b, c, bias, the scales and out, counted from each one's address.
    spans: tuple[range | None, ...] = ()
    scale_shapes: tuple[Shape, Shape] | None = None  # If the scales must be copied into these first.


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
    scale_a: Any = None,
    scale_b: Any = None,
    kind: Kind = PLAIN,
) -> Any:
    look, address = framework.look, framework.address
    gpu, shape, strides, dtype, plan, workspace_bytes, misfit, spans, scale_shapes = call_for(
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
        None if scale_a is None else look(scale_a),
        None if scale_b is None else look(scale_b),
        kind,
    )
    if gpu != framework.current_gpu():
        with framework.on_gpu(gpu):
            return compute(
                framework, a, b, c, bias, out, alpha, beta, activation, out_dtype, tf32, scale_a, scale_b, kind
            )
    if misfit == "d" or (spans and _overwrites_an_input(framework, (a, b, c, bias, scale_a, scale_b), out, spans)):
        out[...] = compute(framework, a, b, c, bias, None, alpha, beta, activation, dtype, tf32, scale_a, scale_b, kind)
        return out
    if misfit or scale_shapes:
        inputs = {"a": a, "b": b, "c": c, "bias": bias}
        if scale_shapes:
            scale_a, scale_b = _scales.laid_out(framework, scale_shapes, scale_a, scale_b)
        else:
            inputs[misfit] = _packed(framework, misfit, inputs[misfit], shape)
        a, b, c, bias = inputs.values()
        return compute(framework, a, b, c, bias, out, alpha, beta, activation, out_dtype, tf32, scale_a, scale_b, kind)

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
        0 if scale_a is None else address(scale_a),
        0 if scale_b is None else address(scale_b),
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
    scale_a: Look | None,
    scale_b: Look | None,
    kind: Kind,
) -> Call:
    """A plan may be dropped: its kernels stay loaded, since a captured graph may launch them at any time."""
    looks = {"a": a, "b": b, "c": c, "bias": bias, "scale_a": scale_a, "scale_b": scale_b, "out": out}
    if kind.compressed_n >= 0:
        b = _uncompressed(a, b, kind.compressed_n)
    shape, gpu = shape_of_result(a[0], b[0], kind.gated), a[3]
    inputs, result, dtype = types_of(framework, a[2], b[2], out[2] if out else out_dtype, tf32)
    for name, look in looks.items():
        if look is not None:
            _require_usable(framework, name, look, gpu)
            if name in ("c", "bias", "out"):
                require_fit(name, look[0], look[2], shape, dtype, kind.gated)
    if kind.f32tc and inputs != "f32":
        raise BadInput(f"f32tc is a way to multiply float32 without tf32, but this product is in {inputs}.")
    scaling = (
        _scales.scaling_of(a[0], b[0], scale_a and scale_a[0], scale_b and scale_b[0]) if scale_a or scale_b else ""
    )
    strides = packed_strides(shape)
    if 0 in shape:
        return Call(gpu, shape, strides, dtype)
    if bias and bias[0][0] > 1 and bias[1] != (1,):
        return Call(gpu, shape, strides, dtype, misfit="bias")
    by_line = scaling in ("row", "block")
    if by_line and not _scales.are_laid_out(wanted := _scales.wanted_shapes(scaling, a[0], b[0]), scale_a, scale_b):
        return Call(gpu, shape, strides, dtype, scale_shapes=wanted)

    problem = _core.make_problem(
        a[:2],
        b[:2],
        c[:2] if c and adds_c else None,
        out[:2] if out else (shape, strides),
        "f32tc" if kind.f32tc else inputs,
        result,
        math.gcd(CHUNK_BYTES, a[4], b[4], out[4] if out else 0),
        scales,
        bias is not None,
        activation,
        "" if a[2] == b[2] else ptx_name("b", b[2]),
        scaling,
        kind.gated,
        kind.invariant,
        kind.sparse,
    )
    if isinstance(problem, str):
        return Call(gpu, shape, strides, dtype, misfit=problem)
    if gpu == framework.current_gpu():
        plan = framework.plan(gpu, problem)
    else:
        with framework.on_gpu(gpu):
            plan = framework.plan(gpu, problem)
    spans = tuple(_span(look) if look else None for look in looks.values()) if out else ()
    return Call(gpu, shape, strides, dtype, plan, plan.workspace_bytes, "", spans)


def _require_usable(framework: Framework, name: str, look: Look, gpu: int) -> None:
    if look[3] < 0:
        raise BadInput(f"{name} is not on an NVIDIA GPU; move it to one, as .cuda() does.")
    if look[3] != gpu:
        raise BadInput(f"a is on GPU {gpu} but {name} is on GPU {look[3]}; move one.")
    if name.startswith("scale") and look[2] != framework.dtype("float32"):
        raise BadInput(f"{name} holds {look[2]}, but scales are float32; convert it.")


def _uncompressed(a: Look, data: Look, n: int) -> Look:
    k = a[0][-1]
    if (tuple(data[0]), tuple(data[1])) != ((_core.compressed_bytes(n, k, ptx_name("a", a[2])),), (1,)):
        raise BadInput(f"b's bytes are not those of compressed ({k}, {n}) weights; make them with lanewise.compress.")
    return (k, n), (1, k), a[2], data[3], 0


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
