// To narrower floating-point types.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DR=rn | -DR=rz | -DR=rm
// with: -DR=rp
#include "common.cuh"

OPS(
    OP(16, 32, "cvt." TEXT(R) ".f16.f32 d, a")
    OP(32, 64, "testp.notanumber.f64 p, a; @p mov.b64 a, 0; cvt." TEXT(R) ".f32.f64 d, a")
    OP(32, 32, "cvt." TEXT(R) "i.f32.f32 d, a")
    OP(32, 16, "cvt.f32.f16 d, a")
)
