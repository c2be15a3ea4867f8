"""An autotuned matrix product in Triton. It knows nothing of lanewise."""

from typing import Any

import triton
import triton.language as tl


@triton.autotune(
    configs=[
        triton.Config({"side": 64, "depth": 32}, num_warps=4),
        triton.Config({"side": 32, "depth": 64}, num_warps=2),
    ],
    key=["m", "n", "k"],
)
@triton.jit
def matmul_kernel(a, b, d, m, n, k, side: tl.constexpr, depth: tl.constexpr):
    rows = tl.program_id(0) * side + tl.arange(0, side)[:, None]
    cols = tl.program_id(1) * side + tl.arange(0, side)[None, :]
    sums = tl.zeros((side, side), tl.float32)
    for first in range(0, k, depth):
        ks = first + tl.arange(0, depth)
        left = tl.load(a + rows * k + ks[None, :], (rows < m) & (ks[None, :] < k), 0)
        right = tl.load(b + ks[:, None] * n + cols, (ks[:, None] < k) & (cols < n), 0)
        sums = tl.dot(left, right, sums)
    tl.store(d + rows * n + cols, sums, (rows < m) & (cols < n))


def matmul(a: Any, b: Any, d: Any) -> None:
    """d = a @ b, for contiguous matrices."""
    (m, k), n = a.shape, b.shape[1]
    matmul_kernel[lambda meta: (triton.cdiv(m, meta["side"]), triton.cdiv(n, meta["side"]))](a, b, d, m, n, k)
