// Classes and signs.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=f32 -DW=32 | -DTYPE=f64 -DW=64
#include "common.cuh"

OPS(
    OP(W, W, "testp.finite." TEXT(TYPE) " p, a; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "testp.infinite." TEXT(TYPE) " p, a; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "testp.number." TEXT(TYPE) " p, a; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "testp.normal." TEXT(TYPE) " p, a; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "testp.subnormal." TEXT(TYPE) " p, a; selp.b" TEXT(W) " d, 1, 0, p")
    OP(W, W, "copysign." TEXT(TYPE) " d, a, b")
)
