"""The GEMM on PyTorch or CuPy tensors."""

import functools
from typing import Any, Literal, TypeVar, cast

from . import _core
from ._core import BadInput
from ._frameworks import Framework, float8_name, framework_of
from ._problem import Problem, problem_of, require_fit, require_one_gpu, shape_of_product
from ._tensor import Tensor

Array = TypeVar("Array")


@functools.lru_cache(maxsize=4096)
def _plan(gpu: int, problem: Problem) -> _core.Plan:
    """A plan may be dropped: its kernels stay loaded, since a captured graph may launch them at any time."""
    return _core.make_plan(gpu, _core.make_problem(**problem._asdict()))


def _read(framework: Framework, name: str, array: object) -> Tensor:
    if not framework.owns(array):
        raise TypeError(f"{name} is a {type(array).__name__}, but it must be a tensor of the same package as a.")
    fields = _core.read_dlpack(framework.export(array))
    fields["dtype"] = fields["dtype"] or float8_name(array)
    return Tensor(name, array, **fields)


def _blank_like(framework: Framework, tensor: Tensor) -> Tensor:
    return _read(framework, tensor.name, framework.empty(tensor.shape, tensor.array.dtype, tensor.gpu))


def _packed(framework: Framework, tensor: Tensor) -> Tensor:
    copy = _blank_like(framework, tensor)
    copy.array[...] = tensor.array
    return copy


def _readable(framework: Framework, tensor: Tensor) -> Tensor:
    """Itself if the kernels can read it where it lies, and otherwise a copy."""
    if tensor.name == "bias":
        in_place = tensor.shape == (1,) or tensor.strides == (1,)
    else:
        in_place = tensor.pitch() is not None or (tensor.name != "c" and tensor.pitch(-2) is not None)
    return tensor if in_place else _packed(framework, tensor)


def _is_safe_to_write(out: Tensor, inputs: dict[str, Tensor]) -> bool:
    others = [tensor for tensor in inputs.values() if not (tensor.name == "c" and tensor.is_same_view(out))]
    return out.is_writable_in_place() and not any(map(out.may_overlap, others))


def gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    bias: Array | None = None,
    activation: Literal["relu", "gelu", "gelu_tanh", "silu"] | None = None,
    out: Array | None = None,
    out_dtype: Any = None,
    tf32: bool = False,
) -> Array:
    """activation(alpha * a @ b + beta * c + bias), queued on the current stream of the tensors' GPU.

    `a` is [m, k] and `b` is [k, n], or either is a batch of those; any strides will do. `c` and `out` have the result's
    shape and dtype, and `bias` is [n]. The result has the inputs' dtype, except bfloat16 for float8 and int32 for int8,
    unless `out` or `out_dtype` says otherwise. `tf32` lets float32 inputs use the tensor cores.

    The first call with new shapes, strides or types makes a plan, and may compile a kernel. No gradient is recorded.
    Raises BadInput for tensors that do not fit together, and Unavailable if the machine lacks something.
    """
    framework = framework_of(a)
    arrays = {"a": a, "b": b, "c": c, "bias": bias, "out": out}
    inputs = {name: _read(framework, name, x) for name, x in arrays.items() if x is not None or name == "b"}
    shape = shape_of_product(inputs["a"], inputs["b"])
    alpha, beta = float(alpha), 0.0 if c is None else float(beta)
    gpu = require_one_gpu(list(inputs.values()))
    dtype = "tf32" if tf32 and inputs["a"].dtype == _core.held_type("tf32") else inputs["a"].dtype
    if out is not None and out_dtype is not None:
        raise BadInput("out decides the result's dtype, so leave out out_dtype.")

    with framework.on_gpu(gpu):
        if out is None:
            result_dtype = framework.dtype(_core.usual_output(dtype)) if out_dtype is None else out_dtype
            result = _read(framework, "out", framework.empty(shape, result_dtype, gpu))
        else:
            result = inputs.pop("out")
        if result.dtype not in _core.output_types():
            raise BadInput(
                f"the result cannot hold {result.array.dtype}; use one of {', '.join(_core.output_types())}."
            )
        require_fit(result, [shape], result)
        for name, shapes in (("c", [shape, shape[-2:]]), ("bias", [shape[-1:]])):
            if name in inputs:
                require_fit(inputs[name], shapes, result)
        if 0 in shape:
            return cast(Array, result.array)

        inputs = {name: _readable(framework, tensor) for name, tensor in inputs.items()}
        d = result if out is None or _is_safe_to_write(result, inputs) else _blank_like(framework, result)
        problem = problem_of(
            inputs["a"],
            inputs["b"],
            inputs.get("c"),
            d,
            dtype=dtype,
            scales=alpha != 1,
            adds_c=beta != 0,
            bias=bias is not None,
            activation=activation or "none",
        )
        _run(framework, gpu, _plan(gpu, problem), {**inputs, "d": d}, alpha, beta)
        if d is not result:
            result.array[...] = d.array
        elif out is not None:
            framework.note_write(out)
    return cast(Array, result.array)


def _run(
    framework: Framework, gpu: int, plan: _core.Plan, tensors: dict[str, Tensor], alpha: float, beta: float
) -> None:
    if size := plan.workspace_bytes:
        tensors["workspace"] = _read(framework, "workspace", framework.empty((size,), framework.dtype("u8"), gpu))
    a, b, c, d, bias, workspace = (
        tensors[name].address if name in tensors else 0 for name in ("a", "b", "c", "d", "bias", "workspace")
    )
    plan.run(a, b, c, d, bias, workspace, framework.stream(gpu), alpha, beta)
