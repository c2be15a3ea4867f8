// Recursion, structs by value, function pointers and a local array.
// check: --block 128 --arg out=u32:128x4:zero
// with: -DDEPTH=1 | -DDEPTH=4 | -DDEPTH=7
#include "common.cuh"

struct Pair { u8 small; u64 large; };
__device__ __noinline__ Pair descend(Pair p, int n) {
  if (n <= 0) return p;
  const Pair left = descend({u8(p.small + n), p.large * 3}, n - 1);
  return {u8(left.small ^ p.small), left.large + descend(p, n - 2).large};
}
__device__ __noinline__ u32 twice(u32* x) { return *x *= 2; }
__device__ __noinline__ u32 square(u32* x) { return *x *= *x; }
__device__ u32 (*steps[])(u32*) = {twice, square};

KERNEL(uint4* out) {
  u32 table[9];
  for (int i = 0; i < 9; ++i) table[i] = noise(thread() + i);
  const Pair p = descend({u8(thread()), thread()}, thread() % (DEPTH + 1));
  const u32 stepped = steps[thread() % 2](&table[thread() % 9]);
  out[thread()] = {p.small, u32(p.large), stepped, table[p.small % 9]};
}
