// Chains of carries.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=s32 -DW=32 | -DTYPE=u32 -DW=32 | -DTYPE=s64 -DW=64
// with: -DTYPE=u64 -DW=64
#include "common.cuh"

OPS(
    OP(W, W, "add.cc." TEXT(TYPE) " a, a, b; addc." TEXT(TYPE) " d, c, 0")
    OP(W, W, "sub.cc." TEXT(TYPE) " a, a, b; subc." TEXT(TYPE) " d, c, 0")
    OP(W, W, "mad.lo.cc." TEXT(TYPE) " c, a, b, c; madc.hi." TEXT(TYPE) " d, a, b, 0")
    OP(W, W, "add.cc." TEXT(TYPE) " a, a, b; addc.cc." TEXT(TYPE) " a, a, c; addc." TEXT(TYPE) " d, 0, 0")
)
