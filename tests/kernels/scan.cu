// A prefix sum in dynamic shared memory.
// check: --arg out=u32:1x1024:zero --shared 4096
// with: --block 17 | --block 96 | --block 1024
#include "common.cuh"

KERNEL(u32* out) {
  extern __shared__ u32 sums[];
  u32 mine = noise(thread()) % 1000;
  for (u32 step = 1; step < blockDim.x; step *= 2) {
    sums[thread()] = mine;
    __syncthreads();
    if (thread() >= step) mine += sums[thread() - step];
    __syncthreads();
  }
  out[thread()] = mine + __syncthreads_count(mine & 1) + __syncthreads_or(mine == 7 ? 1 : 0) + __syncthreads_and(mine < ~0u ? 1 : 0);
}
