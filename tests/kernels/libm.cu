// Functions of the maths library.
// check: --block 128 --arg in=f32:1x512 --arg out=f32:1x512:zero
// with: -DF=sinf | -DF=tanhf | -DF=logf | -DF=erff | -DF=cbrtf | -DF=exp | -DF=atan
#include "common.cuh"

KERNEL(const float* in, float* out) {
  for (int i = thread(); i < 512; i += 128) out[i] = F(fabsf(in[i]) + i / 64.f) + sin(double{in[i]} * i);
}
