"""The GEMM on PyTorch or CuPy tensors."""

import sys
from typing import Any, Literal, TypeVar

from ._core import BadInput
from ._eager import compute
from ._frameworks import cupy_framework

Array = TypeVar("Array")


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

    `a` is [..., m, k] and `b` is [..., k, n], with batch axes that broadcast as in torch.matmul; any strides will do.
    `c` and `out` have the result's shape and dtype, but batches may share `c`. `bias` is [n]. The result has the
    inputs' dtype, except bfloat16 for float8 and int32 for int8, unless `out` or `out_dtype` says otherwise.
    `tf32` lets float32 inputs use the tensor cores.

    On PyTorch's tensors it is an operator that autograd and torch.compile know. The first call with new shapes, strides
    or types makes a plan, and may compile a kernel.
    Raises BadInput for tensors that do not fit together, and Unavailable if the machine lacks something.
    """
    if out is not None and out_dtype is not None:
        raise BadInput("out decides the result's dtype, so leave out out_dtype.")
    alpha, beta, function = float(alpha), 0.0 if c is None else float(beta), activation or "none"
    result: Array
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(a, torch.Tensor):
        # torch.compile runs an import as it traces, so the operator is registered even if the first call is compiled.
        # A relative import would cost each call a microsecond more.
        import lanewise._torch

        result = lanewise._torch.gemm(a, b, c, bias, out, alpha, beta, function, out_dtype, tf32)
    else:
        framework = cupy_framework(a, b, c, bias, out)
        result = compute(framework, a, b, c, bias, out, alpha, beta, function, out_dtype, tf32)
    return result
