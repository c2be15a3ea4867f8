// A bitonic sort.
// check: --block 128 --arg out=u64:1x128:zero
// with: -DTYPE=u8 | -DTYPE=short | -DTYPE=int | -DTYPE=u64
#include "common.cuh"

KERNEL(u64* out) {
  __shared__ TYPE keys[128];
  const u32 i = thread();
  keys[i] = noise(i);
  for (u32 size = 2; size <= 128; size *= 2) {
    for (u32 step = size / 2; step > 0; step /= 2) {
      __syncthreads();
      if ((i ^ step) > i && (keys[i] > keys[i ^ step]) == !(i & size)) {
        const TYPE kept = keys[i];
        keys[i] = keys[i ^ step];
        keys[i ^ step] = kept;
      }
    }
  }
  __syncthreads();
  out[i] = keys[i];
}
