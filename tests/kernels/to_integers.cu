// From floating point to integers.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=s32 -DR=32 -DF=f32 -DW=32 | -DTYPE=u32 -DR=32 -DF=f32 -DW=32 | -DTYPE=s64 -DR=64 -DF=f32 -DW=32
// with: -DTYPE=u64 -DR=64 -DF=f64 -DW=64 | -DTYPE=s32 -DR=32 -DF=f64 -DW=64 | -DTYPE=s16 -DR=16 -DF=f16 -DW=16
// with: -DTYPE=u8 -DR=16 -DF=f32 -DW=32
#include "common.cuh"

OPS(
    OP(R, W, "cvt.rni." TEXT(TYPE) "." TEXT(F) " d, a")
    OP(R, W, "cvt.rzi." TEXT(TYPE) "." TEXT(F) " d, a")
    OP(R, W, "cvt.rmi." TEXT(TYPE) "." TEXT(F) " d, a")
    OP(R, W, "cvt.rpi." TEXT(TYPE) "." TEXT(F) " d, a")
)
