// Shifts, also beyond the width.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=s16 -DW=16 | -DTYPE=u16 -DW=16 | -DTYPE=s32 -DW=32
// with: -DTYPE=u32 -DW=32 | -DTYPE=s64 -DW=64 | -DTYPE=u64 -DW=64
#include "common.cuh"

OPS(
    OP(W, W, "shl.b" TEXT(W) " d, a, n")
    OP(W, W, "shr." TEXT(TYPE) " d, a, n")
    OP(W, W, "and.b" TEXT(W) " d, a, b")
    OP(W, W, "xor.b" TEXT(W) " d, a, b")
    OP(W, W, "not.b" TEXT(W) " d, a")
    OP(W, W, "cnot.b" TEXT(W) " d, a")
)
