// Votes, matches and reductions in part of a warp.
// check: --block 128 --arg out=u32:128x4:zero
// with: -DMASK=0xffffffffu | -DMASK=0xffffu | -DMASK=0x55555555u | -DMASK=0x80000ff1u
#include "common.cuh"

KERNEL(uint4* out) {
  const int x = noise(thread()) % 5 - 2;
  if (!(MASK >> thread() % 32 & 1)) return;
  const u32 both = __any_sync(MASK, x == 2) + 2 * __all_sync(MASK, x > -3);
  out[thread()] = {__ballot_sync(MASK, x > 0), __match_any_sync(MASK, x), both, u32(__reduce_add_sync(MASK, x) * 8 + __reduce_min_sync(MASK, x))};
}
