"""The GEMM as the operator torch.ops.lanewise.gemm, and a way past PyTorch's dispatcher where nothing needs it."""

import functools
from typing import Any

import torch  # type: ignore[import-not-found]
from torch.autograd import forward_ad  # type: ignore[import-not-found]

from ._core import CHUNK_BYTES, BadInput
from ._eager import compute
from ._frameworks import Look, OnGpu, require_tensors
from ._product import PLAIN, Kind, require_fit, shape_of_result, types_of
from ._scales import scaling_of

_C = torch._C


class Torch(OnGpu):
    """The public calls that allocate and give the stream take microseconds, so this uses those of Inductor's code."""

    byte = torch.uint8
    address = staticmethod(torch.Tensor.data_ptr)
    empty = staticmethod(_C._dynamo.guards._empty_strided_cuda)

    def look(self, array: Any) -> Look:
        gpu = array.get_device() if array.is_cuda else -1
        return array.shape, array.stride(), array.dtype, gpu, array.data_ptr() % CHUNK_BYTES

    def dtype(self, dtype: Any) -> Any:
        return getattr(torch, dtype, dtype) if isinstance(dtype, str) else dtype

    def note_write(self, array: Any) -> None:
        # Autograd then refuses a backward pass that needs the old values.
        if not array.is_inference():
            torch.autograd.graph.increment_version(array)

    def current_gpu(self) -> int:
        gpu: int = _C._cuda_getDevice()
        return gpu

    def on_gpu(self, gpu: int) -> Any:
        return torch.cuda.device(gpu)

    def stream(self, gpu: int) -> int:
        stream: int = _C._cuda_getCurrentRawStream(gpu)
        return stream


framework = Torch()
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


def _needs_dispatcher(a: Any, b: Any, *others: Any) -> bool:
    if (
        b is None
        or _C._is_torch_function_mode_enabled()
        or _C._len_torch_dispatch_stack()
        or _C._are_functorch_transforms_active()
        or _C._is_tracing()
        or forward_ad._current_level >= 0
    ):
        return True
    for tensor in (a, b, *others):
        if tensor is not None and (
            type(tensor) not in _PLAIN_TYPES
            or (tensor.requires_grad and _C.is_grad_enabled())
            or tensor.is_neg()
            or tensor.is_meta
        ):
            return True
    return False


def gemm(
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
    if not (torch.compiler.is_dynamo_compiling() or _needs_dispatcher(a, b, c, bias, out, scale_a, scale_b)):
        return compute(framework, a, b, c, bias, out, alpha, beta, activation, out_dtype, tf32, scale_a, scale_b, kind)
    require_tensors(torch.Tensor, b, c, bias, out, scale_a, scale_b)
    dtype = framework.dtype(out_dtype) if out is None else out.dtype
    if out is not None and _records_gradient(a, b, c, bias, out):
        raise BadInput("gemm records no gradient through out, so leave out out, or call it under torch.no_grad().")
    result = _operator(a, b, c, bias, alpha, beta, activation, dtype, bool(tf32), scale_a, scale_b, *kind)
    if out is None:
        return result
    require_fit("out", out.shape, out.dtype, tuple(result.shape), result.dtype, kind.gated)
    if out.device != result.device:
        raise BadInput(f"a is on {a.device} but out is on {out.device}; move one.")
    return out.copy_(result)


def _records_gradient(*tensors: Any) -> bool:
    return torch.is_grad_enabled() and any(tensor is not None and tensor.requires_grad for tensor in tensors)


# The dispatcher leaves out the last arguments where they have their defaults.
def _run(
    a: Any,
    b: Any,
    c: Any,
    bias: Any,
    alpha: float,
    beta: float,
    activation: str,
    out_dtype: Any,
    tf32: bool,
    scale_a: Any = None,
    scale_b: Any = None,
    *kind: Any,
) -> Any:
    beta = 0.0 if c is None else beta
    return compute(
        framework, a, b, c, bias, None, alpha, beta, activation, out_dtype, tf32, scale_a, scale_b, Kind(*kind)
    )


def _fake(
    a: Any,
    b: Any,
    c: Any,
    bias: Any,
    alpha: float,
    beta: float,
    activation: str,
    out_dtype: Any,
    tf32: bool,
    scale_a: Any = None,
    scale_b: Any = None,
    *options: Any,
) -> Any:
    kind = Kind(*options)
    b_shape, b_dtype = ((a.shape[-1], kind.compressed_n), a.dtype) if kind.compressed_n >= 0 else (b.shape, b.dtype)
    shape, (_, _, dtype) = (
        shape_of_result(a.shape, b_shape, kind.gated),
        types_of(framework, a.dtype, b_dtype, out_dtype, tf32),
    )
    for name, tensor in (("b", b), ("c", c), ("bias", bias), ("scale_a", scale_a), ("scale_b", scale_b)):
        if tensor is not None and tensor.device != a.device:
            raise BadInput(f"a is on {a.device} but {name} is on {tensor.device}; move one.")
        if tensor is not None and name in ("c", "bias"):
            require_fit(name, tensor.shape, tensor.dtype, shape, dtype, kind.gated)
    scaling_of(a.shape, b_shape, *(None if scale is None else scale.shape for scale in (scale_a, scale_b)))
    return a.new_empty(shape, dtype=dtype)


# Their derivatives need the sum before the activation, which a fused kernel does not keep.
_UNFUSED = {
    "gelu": torch.nn.functional.gelu,
    "gelu_tanh": functools.partial(torch.nn.functional.gelu, approximate="tanh"),
    "silu": torch.nn.functional.silu,
}


def _record(
    a: Any,
    b: Any,
    c: Any,
    bias: Any,
    alpha: float,
    beta: float,
    activation: str,
    out_dtype: Any,
    tf32: bool,
    scale_a: Any = None,
    scale_b: Any = None,
    *options: Any,
) -> Any:
    tensors, kind = (a, b, c, bias, scale_a, scale_b), Kind(*options)
    if forward_ad._current_level >= 0 and any(
        tensor is not None and forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors
    ):
        raise BadInput("gemm has no forward-mode derivative, so it cannot take a dual tensor; pass its primal.")
    if not _records_gradient(*tensors):
        return _unrecorded(a, b, c, bias, alpha, beta, activation, out_dtype, tf32, scale_a, scale_b, *kind)
    if _C._are_functorch_transforms_active():
        raise BadInput("torch.func cannot differentiate gemm; use backward() or torch.autograd.grad().")
    if scale_a is not None or scale_b is not None or kind.sparse:
        raise BadInput("gemm records no gradient with scales or sparse weights, so call it under torch.no_grad().")
    shape_of_result(a.shape, b.shape, kind.gated)
    unfused = kind.gated or activation in _UNFUSED
    sums = _Gemm.apply(
        a, b, c, bias, alpha, beta, "none" if unfused else activation, out_dtype, tf32, kind.f32tc, kind.invariant
    )
    if not kind.gated:
        return _UNFUSED[activation](sums) if unfused else sums
    gate, up = sums.chunk(2, -1)
    return {**_UNFUSED, "relu": torch.relu, "none": lambda x: x}[activation](gate) * up


def _unrecorded(*arguments: Any) -> Any:
    with _C._AutoDispatchBelowAutograd():
        return _operator(*arguments)


class _Gemm(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Any:
        a, b, c, _, ctx.alpha, ctx.beta, activation, _, ctx.tf32, f32tc, invariant = arguments
        ctx.kind = Kind(f32tc=f32tc, invariant=invariant)
        output = _unrecorded(*arguments[:-2], None, None, *ctx.kind)
        ctx.shapes = a.shape, b.shape, None if c is None else c.shape
        # float8 is too narrow for a gradient, and the kernels take no mixed inputs.
        ctx.dtype = a.dtype if a.element_size() > 1 else torch.bfloat16
        ctx.b_is_transposed = b.stride(-1) != 1
        ctx.save_for_backward(
            a if b.requires_grad else None, b if a.requires_grad else None, output if activation == "relu" else None
        )
        return output

    @staticmethod
    def backward(ctx: Any, grad: Any) -> tuple[Any, ...]:
        a, b, rectified = ctx.saved_tensors
        a_shape, b_shape, c_shape = ctx.shapes
        wants_a, wants_b, wants_c, wants_bias = ctx.needs_input_grad[:4]
        if rectified is not None:
            grad = torch.ops.aten.threshold_backward(grad, rectified, 0)

        def product(left: Any, right: Any) -> Any:
            left, right = left.to(ctx.dtype), right.to(ctx.dtype)
            return gemm(left, right, None, None, None, ctx.alpha, 0.0, "none", None, ctx.tf32, kind=ctx.kind)

        grad_a = product(grad, b.mT).sum_to_size(a_shape) if wants_a else None
        grad_b = None
        if wants_b:
            # One product over all the rows that share B, and no sum after it.
            is_shared = all(size == 1 for size in b_shape[:-2])
            rows, grad_rows = (a.flatten(0, -2), grad.flatten(0, -2)) if is_shared else (a, grad)
            # Autograd would copy a gradient that does not lie as its weight does.
            grad_b = product(grad_rows.mT, rows).mT if ctx.b_is_transposed else product(rows.mT, grad_rows)
            grad_b = grad_b.view(b_shape) if is_shared else grad_b.sum_to_size(b_shape)
        grad_c = (grad if ctx.beta == 1 else ctx.beta * grad).sum_to_size(c_shape) if wants_c else None
        grad_bias = grad.sum_to_size(grad.shape[-1:]) if wants_bias else None
        return grad_a, grad_b, grad_c, grad_bias, *[None] * 7


# torch.library.custom_op would import Dynamo on the first call, which takes seconds.
_library = torch.library.Library("lanewise", "DEF")
_library.define(
    "gemm(Tensor a, Tensor b, Tensor? c, Tensor? bias, float alpha, float beta, str activation, ScalarType? out_dtype, "
    "bool tf32, Tensor? scale_a=None, Tensor? scale_b=None, bool f32tc=False, bool gated=False, bool invariant=False, "
    "bool sparse=False, SymInt compressed_n=-1) -> Tensor",
    tags=(torch.Tag.pt2_compliant_tag,),
)
_operator = torch.ops.lanewise.gemm.default
_library.impl("gemm", _run, "CompositeExplicitAutograd")
_library.impl("gemm", _record, "Autograd")
torch.library.register_fake("lanewise::gemm", _fake, lib=_library)
