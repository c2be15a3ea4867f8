// Every mode of prmt.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=b32 | -DTYPE=b32.f4e | -DTYPE=b32.b4e
// with: -DTYPE=b32.rc8 | -DTYPE=b32.ecl | -DTYPE=b32.ecr
// with: -DTYPE=b32.rc16
#include "common.cuh"

OPS(
    OP(32, 32, "prmt." TEXT(TYPE) " d, a, b, c")
    OP(32, 32, "prmt." TEXT(TYPE) " d, a, b, n")
)
