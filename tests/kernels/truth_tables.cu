// lop3.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=0x96 | -DTYPE=0xe8 | -DTYPE=0xca
// with: -DTYPE=0x1b
#include "common.cuh"

OPS(
    OP(32, 32, "lop3.b32 d, a, b, c, " TEXT(TYPE))
    OP(32, 32, "lop3.b32 d, a, 0xff00ff, c, " TEXT(TYPE))
)
