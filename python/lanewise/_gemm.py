"""The GEMM on PyTorch or CuPy tensors."""

import sys
from typing import Any, Literal, TypeVar

from ._core import BadInput
from ._eager import compute
from ._frameworks import cupy_framework
from ._product import PLAIN, Kind, shape_of_product
from ._sparse import SparseWeights

Array = TypeVar("Array")


def gemm(
    a: Array,
    b: Array | SparseWeights,
    c: Array | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    bias: Array | None = None,
    activation: Literal["relu", "gelu", "gelu_tanh", "silu"] | None = None,
    out: Array | None = None,
    out_dtype: Any = None,
    tf32: bool = False,
    f32tc: bool = False,
    scale_a: Array | None = None,
    scale_b: Array | None = None,
    gated: bool = False,
    invariant: bool = False,
) -> Array:
    """activation(alpha * a @ b + beta * c + bias), queued on the current stream of the tensors' GPU.

    `a` is [..., m, k] and `b` is [..., k, n], with batch axes that broadcast as in torch.matmul; any strides will do.
    `c` and `out` have the result's shape and dtype, but batches may share `c`. `bias` is [n]. The result has the
    inputs' dtype, except bfloat16 for float8 and int32 for int8, unless `out` or `out_dtype` says otherwise.
    `tf32` lets float32 inputs use the tensor cores, and `f32tc` does so with float32's accuracy.

    `scale_a` and `scale_b` are float32: one value each; [..., m, 1] and [1, n]; or for float8, [..., m, k/128] and
    [k/128, n/128], rounded up. `b` may be what `compress` made. With `gated`, b's columns are the gate's and then up's,
    and the result is activation(gate) * up. With `invariant`, a row's bits depend only on that row, b and the GPU's
    architecture.

    On PyTorch's tensors it is an operator that autograd and torch.compile know. The first call with new shapes, strides
    or types makes a plan, and may compile a kernel.
    Raises BadInput for tensors that do not fit together, and Unavailable if the machine lacks something.
    """
    if out is not None and out_dtype is not None:
        raise BadInput("out decides the result's dtype, so leave out out_dtype.")
    alpha, beta, function = float(alpha), 0.0 if c is None else float(beta), activation or "none"
    kind = Kind(bool(f32tc), bool(gated), bool(invariant)) if f32tc or gated or invariant else PLAIN
    if isinstance(b, SparseWeights):
        kind, b = _sparse_kind(a, b, kind), b.data
    result: Array
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(a, torch.Tensor):
        # torch.compile runs an import as it traces, so the operator is registered even if the first call is compiled.
        # A relative import would cost each call a microsecond more.
        import lanewise._torch

        result = lanewise._torch.gemm(
            a, b, c, bias, out, alpha, beta, function, out_dtype, tf32, scale_a, scale_b, kind
        )
    else:
        framework = cupy_framework(a, b, c, bias, out, scale_a, scale_b)
        result = compute(framework, a, b, c, bias, out, alpha, beta, function, out_dtype, tf32, scale_a, scale_b, kind)
    return result


def _sparse_kind(a: Any, weights: SparseWeights, kind: Kind) -> Kind:
    shape_of_product(a.shape, weights.shape)
    if a.dtype != weights.dtype:
        raise BadInput(f"a holds {a.dtype} but b holds {weights.dtype}; convert one.")
    return Kind(kind.f32tc, kind.gated, kind.invariant, True, weights.shape[1])
