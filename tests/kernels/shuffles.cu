// Each mode of shuffle, in segments.
// check: --block 128 --arg out=u32:128x4:zero
// with: -DWIDTH=2 | -DWIDTH=4 | -DWIDTH=8 | -DWIDTH=16 | -DWIDTH=32
#include "common.cuh"

KERNEL(uint4* out) {
  const u32 x = noise(thread()), by = x % 7;
  out[thread()] = {__shfl_sync(~0u, x, x >> 8, WIDTH), __shfl_up_sync(~0u, x, by, WIDTH), __shfl_down_sync(~0u, x, by, WIDTH), __shfl_xor_sync(~0u, x, 5, WIDTH)};
}
