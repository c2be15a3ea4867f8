// Loops and switches in which every lane goes its own way.
// check: --block 128 --arg out=u32:128x4:zero
// with: -DLIMIT=3 | -DLIMIT=40 | -DLIMIT=200
#include "common.cuh"

KERNEL(uint4* out) {
  u32 x = thread() + 1, steps = 0, mix = 0;
  for (; x != 1 && steps < LIMIT; ++steps) {
    x = x % 2 ? 3 * x + 1 : x / 2;
    switch (x % 9) {
      case 0: mix += x; break;
      case 1: mix ^= steps; continue;
      case 2: mix = __brev(mix); break;
      case 3: mix *= 7;
      case 4: mix -= 3; break;
      case 7: if (mix % 5 == 0) goto done;
    }
    ++mix;
  }
done:
  out[thread()] = {x, steps, mix, __fns(x, 0, 2)};
}
