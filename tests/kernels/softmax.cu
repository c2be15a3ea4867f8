// A row softmax through shuffles.
// check: --block 32 --grid 4
// with: -DTYPE=float --arg in=f32:4x32 --arg out=f32:4x32:zero | -DTYPE=half --arg in=f16:4x32 --arg out=f16:4x32:zero
// with: -DTYPE=nv_bfloat16 --arg in=bf16:4x32 --arg out=bf16:4x32:zero
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "common.cuh"

KERNEL(const TYPE* in, TYPE* out) {
  float most = in[thread()];
  for (int step = 16; step > 0; step /= 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, step));
  const float mine = expf(float(in[thread()]) - most);
  float sum = mine;
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  out[thread()] = mine / sum;
}
