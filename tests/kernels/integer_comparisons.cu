// Comparisons and selections.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=s16 -DW=16 | -DTYPE=u16 -DW=16 | -DTYPE=s32 -DW=32
// with: -DTYPE=u32 -DW=32 | -DTYPE=s64 -DW=64 | -DTYPE=u64 -DW=64
#include "common.cuh"

OPS(
    OP(W, W, "setp.eq." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, a, c, p")
    OP(W, W, "setp.lt." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, a, c, p")
    OP(W, W, "setp.ge." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, a, c, p")
    OP(W, W, "setp.gt." TEXT(TYPE) " q, a, c; setp.le.xor." TEXT(TYPE) " p|q, a, b, !q; selp.b" TEXT(W) " d, 1, 2, p; @q add." TEXT(TYPE) " d, d, 4")
    OP(32, W, "set.ne.u32." TEXT(TYPE) " d, a, b")
)
