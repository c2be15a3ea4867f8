// mma with fragments straight from global memory. B is column-major.
// check: --block 32 --grid 2,2
// with: -DTYPE=u16 -DSUM=float -DSTEP=16 -DFORM=m16n8k16.row.col.f32.f16.f16.f32 --arg A=f16:32x64 --arg B=f16:64x16:col --arg C=f32:32x16 --arg D=f32:32x16 | -DTYPE=u16 -DSUM=float -DSTEP=16 -DFORM=m16n8k16.row.col.f32.bf16.bf16.f32 --arg A=bf16:32x64 --arg B=bf16:64x16:col --arg C=f32:32x16 --arg D=f32:32x16
// with: -DTYPE=u8 -DSUM=int -DSTEP=32 -DFORM=m16n8k32.row.col.s32.s8.s8.s32 --arg A=s8:32x64 --arg B=s8:64x16:col --arg C=s32:32x16 --arg D=s32:32x16 | -DTYPE=u32 -DSUM=float -DSTEP=8 -DFORM=m16n8k8.row.col.f32.tf32.tf32.f32 --arg A=tf32:32x64 --arg B=tf32:64x16:col --arg C=f32:32x16 --arg D=f32:32x16
#include "common.cuh"

constexpr int N = 16, K = 64, RUN = 4 / sizeof(TYPE);

KERNEL(const TYPE* A, const TYPE* B, const SUM* C, SUM* D) {
  const int g = threadIdx.x / 4, t = threadIdx.x % 4, row = blockIdx.y * 16 + g, col = blockIdx.x * 8;
  union { SUM value[4]; u32 bits[4]; } d;
  for (int i = 0; i < 4; ++i) d.value[i] = C[(row + i / 2 * 8) * N + col + 2 * t + i % 2];
  for (int k = 0; k < K; k += STEP) {
    u32 a[4], b[2];
    for (int i = 0; i < 4; ++i) a[i] = *(const u32*)&A[(row + i % 2 * 8) * K + k + t * RUN + i / 2 * 4 * RUN];
    for (int i = 0; i < 2; ++i) b[i] = *(const u32*)&B[(col + g) * K + k + (t + 4 * i) * RUN];
    asm volatile("mma.sync.aligned." TEXT(FORM) " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+r"(d.bits[0]), "+r"(d.bits[1]), "+r"(d.bits[2]), "+r"(d.bits[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  }
  for (int j = 0; j < 4; ++j) D[(row + j / 2 * 8) * N + col + 2 * t + j % 2] = d.value[j];
}
