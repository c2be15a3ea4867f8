// Two floats to a pair.
// check: --block 256 --grid 2 --arg out=u64:512x16:zero
// with: -DTYPE=rn.f16x2 | -DTYPE=rz.f16x2 | -DTYPE=rn.relu.f16x2
// with: -DTYPE=rn.satfinite.f16x2 | -DTYPE=rn.bf16x2 | -DTYPE=rz.bf16x2
// with: -DTYPE=rn.relu.bf16x2 | -DTYPE=rn.satfinite.bf16x2
#include "common.cuh"

OPS(
    OP(32, 32, "cvt." TEXT(TYPE) ".f32 d, a, b")
    OP(32, 32, "cvt.rna.tf32.f32 d, a")
)
