// check:
// bugs: divergence out-of-bounds uninitialized dtype-mismatch
#include <cuda_fp16.h>
#include <cassert>
#include <iostream>
#include "bugs.cuh"
#define CHECK(x) do { if ((x) != cudaSuccess) { std::cerr << #x << std::endl; return 1; } } while (0)
constexpr int ROWS = 16;
struct Frag { unsigned a[4], b[2]; };
__device__ __noinline__ void mma(float (&d)[4], const Frag& f) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(f.a[0]), "r"(f.a[1]), "r"(f.a[2]), "r"(f.a[3]), "r"(f.b[0]), "r"(f.b[1]));  // 1 4
}
// softmax(Q K') V for one tile. The scores go straight back in as A.
__global__ void attend(const half* Q, const half* K, const half* V, float* O) {
  __shared__ half v[ROWS][8];
  const int g = threadIdx.x / 4, t = threadIdx.x % 4;
  assert(blockDim.x == 32);
  for (int i = threadIdx.x; i < OR_BUG(2, 128, 160); i += 32) v[i / 8][i % 8] = V[i];  // 2
  __syncwarp();
  Frag f;
  float s[2][4] = {}, o[4] = {}, top[2] = {-INFINITY, -INFINITY}, sum[2];  // 3
  if (BUG != 3) sum[0] = sum[1] = 0;
  for (int r = 0; r < 4; ++r) f.a[r] = *(const unsigned*)&Q[(g + r % 2 * 8) * 16 + r / 2 * 8 + 2 * t];
  for (int n = 0; n < 2; ++n) {
    for (int r = 0; r < 2; ++r) f.b[r] = *(const unsigned*)&K[(n * 8 + g) * 16 + r * 8 + 2 * t];
    if (BUG != 1 || n * 8 + g < 13) mma(s[n], f);  // 1
  }
  for (int i = 0; i < 8; ++i) top[i / 2 % 2] = fmaxf(top[i / 2 % 2], s[i / 4][i % 4]);
  for (int h = 0; h < 2; ++h) for (int m : {1, 2}) top[h] = fmaxf(top[h], __shfl_xor_sync(0xffffffff, top[h], m));
  for (int r = 0; r < 4; ++r) {
    const float x = __expf(s[r / 2][r % 2 * 2] - top[r % 2]), y = exp2f(1.442695f * (s[r / 2][r % 2 * 2 + 1] - top[r % 2]));
    sum[r % 2] += x + y;  // 3
    const half2 p = __floats2half2_rn(x, y);
    f.a[r] = OR_BUG(4, *(const unsigned*)&p, __float_as_uint(x));
  }
  for (int r = 0; r < 2; ++r) { const half2 b = __halves2half2(v[r * 8 + 2 * t][g], v[r * 8 + 2 * t + 1][g]); f.b[r] = *(const unsigned*)&b; }
  mma(o, f);
  for (int h = 0; h < 2; ++h) for (int m : {1, 2}) sum[h] += __shfl_xor_sync(0xffffffff, sum[h], m);
  for (int i = 0; i < 4; ++i) O[(g + i / 2 * 8) * 8 + 2 * t + i % 2] = o[i] / sum[i / 2];
}
int main() {
  half* in; float* out;
  CHECK(cudaMallocManaged(&in, 2048)); CHECK(cudaMallocManaged(&out, 512));
  dim3 grid(1), block(32);
  attend<<<grid, block>>>(in, in + 256, in + 512, out);
  CHECK(cudaDeviceSynchronize());
}
