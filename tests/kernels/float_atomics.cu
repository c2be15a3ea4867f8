// Floating-point atomics.
// check: --block 64 --grid 2
// with: -DTYPE=float --arg in=f32:1x128 --arg out=f32:1x16:zero | -DTYPE=double --arg in=f64:1x128 --arg out=f64:1x16:zero
// with: -DTYPE=half --arg in=f16:1x128 --arg out=f16:1x16:zero | -DTYPE=nv_bfloat16 --arg in=bf16:1x128 --arg out=bf16:1x16:zero
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "common.cuh"

KERNEL(const TYPE* in, TYPE* out) { atomicAdd(&out[thread() % 16], in[thread()]); }
