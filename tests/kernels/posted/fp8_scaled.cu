// check: --arg A=e4m3:16x64 --arg B=e4m3:64x8:col --arg D=bf16:16x8 --arg f32:1
// bugs: dtype-mismatch lane-mapping lane-mapping
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include "bugs.cuh"
#if BUG == 1
#define TYPES "e4m3.e5m2"
#else
#define TYPES "e4m3.e4m3"
#endif
__global__ void fp8_mma(const __nv_fp8_e4m3* A, const __nv_fp8_e4m3* B, __nv_bfloat16* D, float scale) {
  const int g = threadIdx.x >> 2, t = threadIdx.x & 3;
  float d[4] = {};
  for (int k = 0; k < 64; k += 32) {
    unsigned a[4], b[2];
    for (int r = 0; r < 4; ++r) {
      a[r] = 0;
      for (int i = 0; i < 4; ++i) a[r] |= unsigned(A[(g + r % 2 * 8) * 64 + k + r / 2 * 16 + t * 4 + i].__x) << OR_BUG(2, 8 * i, 24 - 8 * i);  // 2
    }
    for (int r = 0; r < 2; ++r) b[r] = *(const unsigned*)&B[g * 64 + k + r * 16 + t * 4];
    asm("mma.sync.aligned.m16n8k32.row.col.f32." TYPES ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));  // 1 2
  }
  for (int h = 0; h < 2; ++h)
    *(__nv_bfloat162*)&D[(g + 8 * h) * 8 + 2 * t] = __floats2bfloat162_rn(d[OR_BUG(3, 2 * h, h)] * scale, d[OR_BUG(3, 2 * h + 1, h + 2)] * scale);  // 3
}
