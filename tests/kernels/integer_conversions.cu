// Between integers.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=s8 | -DTYPE=u8 | -DTYPE=s16
// with: -DTYPE=u16 | -DTYPE=u32
#include "common.cuh"

OPS(
    OP(32, 64, "cvt." TEXT(TYPE) ".s64 d, a")
    OP(32, 64, "cvt.sat." TEXT(TYPE) ".s64 d, a")
    OP(32, 64, "cvt.sat." TEXT(TYPE) ".u64 d, a")
    OP(64, 32, "cvt.s64." TEXT(TYPE) " d, a")
    OP(32, 32, "cvt.pack.sat.s8.s32.b32 d, a, n, c")
    OP(32, 32, "cvt.pack.sat.u16.s32 d, a, n")
)
