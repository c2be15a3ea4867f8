// check: --block 64 --shared 24576 --arg A=f16:32x320 --arg B=f16:320x64 --arg D=f16:32x64 --arg s32:320
// bugs: lane-mapping missing-wait lane-mapping race
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include "bugs.cuh"
__device__ __forceinline__ int swz(int row, int chunk) { return row * 64 + ((chunk ^ (row & 7)) << 3); }
__global__ void hgemm(const half* __restrict__ A, const half* __restrict__ B, half* C, int K) {
  extern __shared__ __align__(128) half smem[];
  const int lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
  auto fetch = [&](int tile) {
    half* s = smem + tile % 2 * 6144;
    for (int i = threadIdx.x; i < 256; i += 64) __pipeline_memcpy_async(s + swz(i / 8, i % 8), A + i / 8 * K + tile * 64 + i % 8 * 8, 16);  // 4
    for (int i = threadIdx.x; i < 512; i += 64) __pipeline_memcpy_async(s + 2048 + swz(i / 8, i % 8), B + (tile * 64 + i / 8) * 64 + i % 8 * 8, 16);
  };
  unsigned acc[8][2] = {};
  fetch(0); __pipeline_commit();
  for (int tile = 0; tile < K / 64; ++tile) {
    if (tile + 1 < K / 64) fetch(tile + 1);
    if (BUG != 2 || tile + 1 < K / 64) __pipeline_commit();
    __pipeline_wait_prior(1);  // 2
    __syncthreads();
    const half* s = smem + tile % 2 * 6144;
    for (int k = 0; k < 4; ++k) {
      unsigned a[4], b[4];
      const int row = warp * 16 + lane % 16, chunk = 2 * k + lane / 16;
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : "r"(smem_u32(s + OR_BUG(1, swz(row, chunk), row * 64 + chunk * 8))));  // 1 4
#pragma unroll
      for (int n = 0; n < 8; ++n) {
        if (n % 2 == 0) asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(b[0]), "=r"(b[1]), "=r"(b[2]), "=r"(b[3]) : "r"(smem_u32(s + 2048 + swz(16 * k + lane % 16, n + lane / 16))));  // 3
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};" : "+r"(acc[n][0]), "+r"(acc[n][1]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[OR_BUG(3, n % 2 * 2, n % 2)]), "r"(b[OR_BUG(3, n % 2 * 2 + 1, n % 2 + 2)]));  // 3
      }
    }
    if (BUG != 4) __syncthreads();
  }
  // Each quad gathers its row into one lane, for a 16-byte store.
  for (int n = 0; n < 8; ++n) for (int h = 0; h < 2; ++h) {
    uint4 v{acc[n][h], __shfl_down_sync(~0u, acc[n][h], 1), __shfl_down_sync(~0u, acc[n][h], 2), __shfl_down_sync(~0u, acc[n][h], 3)};
    if (lane % 4 == 0) *reinterpret_cast<uint4*>(C + (warp * 16 + h * 8 + lane / 4) * 64 + n * 8) = v;
  }
}
