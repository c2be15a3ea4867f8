// check: --arg A=f16:64x32 --arg B=f16:32x16 --arg D=f32:64x16
// bugs: lane-mapping missing-wait missing-wait uninitialized wrong-result
#include <cuda_fp16.h>
#include <cstdint>
#include "bugs.cuh"
__device__ uint64_t descriptor(const void* p, uint64_t leading, uint64_t stride) { return (smem_u32(p) & 0x3FFFF) >> 4 | leading >> 4 << 16 | stride >> 4 << 32; }
__global__ void __launch_bounds__(128) gemm(const half* A, const half* B, float* D) {
  // 8x8 core matrices, without a swizzle.
  __shared__ alignas(128) half sa[8][4][8][8], sb[2][4][8][8];
  for (int i = threadIdx.x; i < 64 * 32; i += 128) sa[i / 256][i % 32 / 8][i / 32 % 8][i % 8] = A[i];  // 1
  for (int i = threadIdx.x; i < 32 * 16; i += 128) sb[i % 16 / 8][i / 128][i % 8][i / 16 % 8] = B[i];
  if (BUG != 3) asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  float d[8];
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    const uint64_t da = descriptor(sa[0][2 * k], OR_BUG(1, 128, 512), OR_BUG(1, 512, 128)), db = descriptor(sb[0][2 * k], 128, 512);
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %10, 0; wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {%0,%1,%2,%3,%4,%5,%6,%7}, %8, %9, p, 1, 1, 0, 0; }" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7]) : "l"(da), "l"(db), "r"(BUG == 4 ? 1 : BUG == 5 ? 0 : k));  // 1 3 4 5
  }
  if (BUG != 2) asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  const int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4, col = threadIdx.x % 4 * 2;
  for (int i = 0; i < 8; ++i) D[(row + i / 2 % 2 * 8) * 16 + i / 4 * 8 + col + i % 2] = d[i];  // 2
}
