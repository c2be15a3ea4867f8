// From integers to floating point.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=s32 -DW=32 -DF=f32 -DR=32 | -DTYPE=u32 -DW=32 -DF=f32 -DR=32 | -DTYPE=s64 -DW=64 -DF=f32 -DR=32
// with: -DTYPE=u64 -DW=64 -DF=f64 -DR=64 | -DTYPE=s32 -DW=32 -DF=f16 -DR=16 | -DTYPE=u16 -DW=16 -DF=f16 -DR=16
#include "common.cuh"

OPS(
    OP(R, W, "cvt.rn." TEXT(F) "." TEXT(TYPE) " d, a")
    OP(R, W, "cvt.rz." TEXT(F) "." TEXT(TYPE) " d, a")
    OP(R, W, "cvt.rm." TEXT(F) "." TEXT(TYPE) " d, a")
    OP(R, W, "cvt.rp." TEXT(F) "." TEXT(TYPE) " d, a")
)
