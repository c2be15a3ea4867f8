// To and from fp8.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=e4m3x2 -DR=rn.satfinite | -DTYPE=e4m3x2 -DR=rn.satfinite.relu | -DTYPE=e5m2x2 -DR=rn.satfinite
// with: -DTYPE=e5m2x2 -DR=rn.satfinite.relu
#include "common.cuh"

OPS(
    OP(16, 32, "cvt." TEXT(R) "." TEXT(TYPE) ".f32 d, a, b")
    OP(16, 32, "cvt." TEXT(R) "." TEXT(TYPE) ".f16x2 d, a")
    OP(32, 16, "cvt.rn.f16x2." TEXT(TYPE) " d, a")
)
