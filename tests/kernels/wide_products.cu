// Products of twice the width.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=s16 -DW=16 -DR=32 | -DTYPE=u16 -DW=16 -DR=32 | -DTYPE=s32 -DW=32 -DR=64
// with: -DTYPE=u32 -DW=32 -DR=64
#include "common.cuh"

OPS(
    OP(R, W, "mul.wide." TEXT(TYPE) " d, a, b")
    OP(R, W, "mov.b" TEXT(R) " d, {c, a}; mad.wide." TEXT(TYPE) " d, a, b, d")
)
