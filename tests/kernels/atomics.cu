// Atomics whose order does not matter.
// check: --block 128 --grid 3 --arg out=u32:1x16:zero
// with: -DATOMIC=atomicAdd | -DATOMIC=atomicMax | -DATOMIC=atomicXor | -DATOMIC=atomicOr | -DATOMIC=atomicSub
#include "common.cuh"

KERNEL(u32* out) {
  __shared__ u32 bins[8];
  if (threadIdx.x < 8) bins[threadIdx.x] = 0;
  __syncthreads();
  ATOMIC(&bins[noise(thread()) % 8], u32(noise(~thread())));
  atomicInc(&out[8], 100);
  for (u32 old = 0, seen; (seen = atomicCAS(&out[9], old, old + thread())) != old;) old = seen;
  __syncthreads();
  if (threadIdx.x < 8) ATOMIC(&out[threadIdx.x], bins[threadIdx.x]);
}
