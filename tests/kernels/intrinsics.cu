// Approximate instructions.
// check: --block 128 --arg in=f32:1x512 --arg out=f32:1x512:zero
// with: -DF=__expf | -DF=__sinf | -DF=__cosf | -DF=__log2f | -DF=rsqrtf | -DF=__frcp_rn
#include "common.cuh"

KERNEL(const float* in, float* out) {
  for (int i = thread(); i < 512; i += 128) out[i] = F(fabsf(in[i]) + i / 512.f);
}
