// Halves and pairs of them.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=f16 -DW=16 | -DTYPE=f16x2 -DW=32 | -DTYPE=bf16 -DW=16 --arch sm_90
// with: -DTYPE=bf16x2 -DW=32 --arch sm_90
#include "common.cuh"

OPS(
    OP(W, W, "add.rn." TEXT(TYPE) " d, a, b")
    OP(W, W, "sub.rn." TEXT(TYPE) " d, a, b")
    OP(W, W, "mul.rn." TEXT(TYPE) " d, a, b")
    OP(W, W, "fma.rn." TEXT(TYPE) " d, a, b, c")
    OP(W, W, "fma.rn.relu." TEXT(TYPE) " d, a, b, c")
    OP(W, W, "neg." TEXT(TYPE) " d, a")
    OP(W, W, "abs." TEXT(TYPE) " d, a")
)
