// f32 under each rounding.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DR=rn | -DR=rz | -DR=rm
// with: -DR=rp | -DR=rn.ftz | -DR=rz.ftz
// with: -DR=rm.ftz | -DR=rp.ftz
#include "common.cuh"

OPS(
    OP(32, 32, "add." TEXT(R) ".f32 d, a, b")
    OP(32, 32, "sub." TEXT(R) ".f32 d, a, b")
    OP(32, 32, "mul." TEXT(R) ".f32 d, a, b")
    OP(32, 32, "fma." TEXT(R) ".f32 d, a, b, c")
    OP(32, 32, "div." TEXT(R) ".f32 d, a, b")
    OP(32, 32, "sqrt." TEXT(R) ".f32 d, a")
    OP(32, 32, "rcp." TEXT(R) ".f32 d, a")
    OP(32, 32, "fma." TEXT(R) ".sat.f32 d, a, b, c")
)
