// Fields and counts of bits.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=s32 -DW=32 | -DTYPE=u32 -DW=32 | -DTYPE=s64 -DW=64
// with: -DTYPE=u64 -DW=64
#include "common.cuh"

OPS(
    OP(W, W, "bfe." TEXT(TYPE) " d, a, n, m")
    OP(W, W, "bfi.b" TEXT(W) " d, a, b, n, m")
    OP(W, W, "brev.b" TEXT(W) " d, a")
    OP(32, W, "popc.b" TEXT(W) " d, a")
    OP(32, W, "clz.b" TEXT(W) " d, a")
    OP(32, W, "bfind." TEXT(TYPE) " d, a")
    OP(32, W, "bfind.shiftamt." TEXT(TYPE) " d, a")
)
