// Products and quotients.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=s16 -DW=16 | -DTYPE=u16 -DW=16 | -DTYPE=s32 -DW=32
// with: -DTYPE=u32 -DW=32 | -DTYPE=s64 -DW=64 | -DTYPE=u64 -DW=64
#include "common.cuh"

OPS(
    OP(W, W, "mul.lo." TEXT(TYPE) " d, a, b")
    OP(W, W, "mul.hi." TEXT(TYPE) " d, a, b")
    OP(W, W, "mad.lo." TEXT(TYPE) " d, a, b, c")
    OP(W, W, "mad.hi." TEXT(TYPE) " d, a, b, c")
    OP(W, W, "or.b" TEXT(W) " b, b, 1; div." TEXT(TYPE) " d, a, b")
    OP(W, W, "or.b" TEXT(W) " b, b, 1; rem." TEXT(TYPE) " d, a, b")
)
