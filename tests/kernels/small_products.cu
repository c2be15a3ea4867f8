// 24-bit products, dot products of bytes and saturation.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=s32 -DR=s32 | -DTYPE=s32 -DR=u32 | -DTYPE=u32 -DR=s32
// with: -DTYPE=u32 -DR=u32
#include "common.cuh"

OPS(
    OP(32, 32, "mul24.lo." TEXT(TYPE) " d, a, b")
    OP(32, 32, "mul24.hi." TEXT(R) " d, a, b")
    OP(32, 32, "mad24.lo." TEXT(TYPE) " d, a, b, c")
    OP(32, 32, "dp4a." TEXT(TYPE) "." TEXT(R) " d, a, b, c")
    OP(32, 32, "dp2a.lo." TEXT(TYPE) "." TEXT(R) " d, a, b, c")
    OP(32, 32, "dp2a.hi." TEXT(TYPE) "." TEXT(R) " d, a, b, c")
    OP(32, 32, "add.sat.s32 d, a, b")
    OP(32, 32, "sub.sat.s32 d, a, b")
)
