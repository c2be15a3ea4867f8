// Funnel shifts, masks and extensions.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=l -DR=wrap | -DTYPE=l -DR=clamp | -DTYPE=r -DR=wrap
// with: -DTYPE=r -DR=clamp
#include "common.cuh"

OPS(
    OP(32, 32, "shf." TEXT(TYPE) "." TEXT(R) ".b32 d, a, b, n")
    OP(32, 32, "bmsk." TEXT(R) ".b32 d, n, m")
    OP(32, 32, "szext." TEXT(R) ".s32 d, a, m")
    OP(32, 32, "szext." TEXT(R) ".u32 d, a, m")
)
