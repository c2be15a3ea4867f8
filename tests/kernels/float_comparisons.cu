// Ordered and unordered comparisons.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=f16 -DW=16 | -DTYPE=f32 -DW=32 | -DTYPE=f64 -DW=64
// with: -DTYPE=ftz.f32 -DW=32
#include "common.cuh"

OPS(
    OP(W, W, "setp.eq." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "setp.ne." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "setp.lt." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "setp.le." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "setp.gt." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "setp.ge." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "setp.equ." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "setp.neu." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "setp.ltu." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "setp.leu." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "setp.gtu." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "setp.geu." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "setp.num." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "setp.nan." TEXT(TYPE) " p, a, b; selp.b" TEXT(W) " d, 1, 0, p")
)
