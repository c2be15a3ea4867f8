// TMA, an mbarrier and wgmma, under each swizzle.
// check: --block 128
// with: -DTYPE=f16 -DSWIZZLE=128 --arg A=f16:64x128:box=64x64:swizzle=128 --arg B=f16:128x8:col:box=64x8:swizzle=128 --arg D=f32:64x8 | -DTYPE=bf16 -DSWIZZLE=64 --arg A=bf16:64x128:box=64x32:swizzle=64 --arg B=bf16:128x8:col:box=32x8:swizzle=64 --arg D=f32:64x8
// with: -DTYPE=f16 -DSWIZZLE=32 --arg A=f16:64x128:box=64x16:swizzle=32 --arg B=f16:128x8:col:box=16x8:swizzle=32 --arg D=f32:64x8
#include "common.cuh"

constexpr int K = 128, DEPTH = SWIZZLE / 2;
constexpr u64 MODE = SWIZZLE == 128 ? 1 : SWIZZLE == 64 ? 2 : 3;

__device__ u64 describe(const void* tile, u64 stride, u64 mode) { return shared_address(tile) >> 4 | 1 << 16 | stride / 16 << 32 | mode << 62; }
__device__ void load_box(void* to, const Map& map, int k, u32 barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(to)), "l"(&map), "r"(k), "r"(0), "r"(barrier) : "memory");
}

KERNEL(const __grid_constant__ Map A, const __grid_constant__ Map B, float* D) {
  __shared__ alignas(1024) u16 a[64 * DEPTH], b[8 * DEPTH];
  __shared__ u64 state;
  const u32 full = shared_address(&state), id = threadIdx.x;
  if (id == 0) init_barrier(full, 1);
  float d[4] = {};
  for (int tile = 0; tile < K / DEPTH; ++tile) {
    __syncthreads();
    if (id == 0) {
      expect_bytes(full, sizeof a + sizeof b);
      load_box(a, A, tile * DEPTH, full);
      load_box(b, B, tile * DEPTH, full);
    }
    wait_for(full, tile % 2);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    for (int k = 0; k < DEPTH; k += 16) {
      const u64 from_a = describe(a + k, 8 * SWIZZLE, MODE);
      const u64 from_b = describe(b + k, 8 * SWIZZLE, MODE);
      asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32." TEXT(TYPE.TYPE) " {%0,%1,%2,%3}, %4, %5, 1, 1, 1, 0, 0;" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(from_a), "l"(from_b) : "memory");
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned 0;" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])::"memory");
  }
  for (int i = 0; i < 4; ++i) D[(id / 32 * 16 + id % 32 / 4 + i / 2 * 8) * 8 + id % 4 * 2 + i % 2] = d[i];
}
