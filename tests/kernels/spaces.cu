// One generic pointer into each state space, in a grid and a block of three dimensions.
// check: --arg out=u32:1x512:zero
// with: --grid 2,2,2 --block 4,4,4 | --grid 1,3 --block 5,2,3
#include "common.cuh"

__constant__ u32 primes[4] = {2, 3, 5, 7};
__device__ u32 squares[4] = {0, 1, 4, 9};
__device__ __noinline__ u32 peek(const u32* p) { return *p * 8 + __isShared(p) * 2 + __isLocal(p); }

KERNEL(u32* out) {
  __shared__ u32 tile[64];
  const u32 i = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const u32 own = tile[i] = i * i;
  const u32* choices[] = {&primes[i / 4 % 4], &squares[i / 4 % 4], &tile[i], &own};
  out[((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * 64 + i] = peek(choices[i % 4]);
}
