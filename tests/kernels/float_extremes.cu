// min and max, with NaN and signed zeros.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=f16 -DW=16 | -DTYPE=f16x2 -DW=32 | -DTYPE=bf16 -DW=16 --arch sm_90
// with: -DTYPE=bf16x2 -DW=32 --arch sm_90 | -DTYPE=f32 -DW=32
#include "common.cuh"

OPS(
    OP(W, W, "min." TEXT(TYPE) " d, a, b")
    OP(W, W, "max." TEXT(TYPE) " d, a, b")
    OP(W, W, "min.NaN." TEXT(TYPE) " d, a, b")
    OP(W, W, "max.NaN." TEXT(TYPE) " d, a, b")
)
