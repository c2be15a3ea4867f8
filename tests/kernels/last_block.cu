// The last block to arrive sums what the others published.
// check: --block 64 --arg parts=u32:1x8:zero --arg out=u32:1x2:zero
// with: --grid 2 | --grid 7
#include "common.cuh"

KERNEL(u32* parts, u32* out) {
  __shared__ bool last;
  if (threadIdx.x == 0) {
    parts[blockIdx.x] = noise(blockIdx.x);
    __threadfence();
    last = atomicAdd(&out[1], 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (last && threadIdx.x < gridDim.x) atomicAdd(&out[0], parts[threadIdx.x]);
}
