// Sums, extremes and differences.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=s16 -DW=16 | -DTYPE=u16 -DW=16 | -DTYPE=s32 -DW=32
// with: -DTYPE=u32 -DW=32 | -DTYPE=s64 -DW=64 | -DTYPE=u64 -DW=64
#include "common.cuh"

OPS(
    OP(W, W, "add." TEXT(TYPE) " d, a, b")
    OP(W, W, "sub." TEXT(TYPE) " d, a, b")
    OP(W, W, "min." TEXT(TYPE) " d, a, b")
    OP(W, W, "max." TEXT(TYPE) " d, a, b")
    OP(W, W, "sad." TEXT(TYPE) " d, a, b, c")
    OP(W, W, "neg.s" TEXT(W) " d, a")
    OP(W, W, "abs.s" TEXT(W) " d, a")
)
