// Four warps, cp.async into a swizzled ring, ldmatrix and mma.
// check: --block 128
// with: -DTYPE=f16 -DSTAGES=2 -DSIZE_K=192 --arg A=f16:32x192 --arg B=f16:192x16 --arg D=f32:32x16 | -DTYPE=bf16 -DSTAGES=3 -DSIZE_K=256 --arg A=bf16:32x256 --arg B=bf16:256x16 --arg D=f32:32x16
// with: -DTYPE=f16 -DSTAGES=4 -DSIZE_K=320 --arg A=f16:32x320 --arg B=f16:320x16 --arg D=f32:32x16
#include "common.cuh"

constexpr int K = SIZE_K;
constexpr int N = 16, TILES = K / 64;

__device__ void copy(void* to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from) : "memory");
}

KERNEL(const u16* A, const u16* B, float* D) {
  __shared__ uint4 a_ring[STAGES][32][8], b_ring[STAGES][64][2];
  const int id = threadIdx.x, lane = id % 32, top = id / 64 * 16, half = id / 32 % 2;
  const auto fetch = [&](int tile) {
    if (tile < TILES) {
      for (int r = id / 8; r < 32; r += 16) copy(&a_ring[tile % STAGES][r][id % 8 ^ r % 8], A + r * K + tile * 64 + id % 8 * 8);
      copy(&b_ring[tile % STAGES][id / 2][id % 2], B + (tile * 64 + id / 2) * N + id % 2 * 8);
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  };
  float d[4] = {};
  for (int tile = 0; tile < STAGES - 1; ++tile) fetch(tile);
  for (int tile = 0; tile < TILES; ++tile) {
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
    __syncthreads();
    fetch(tile + STAGES - 1);
    for (int k = 0; k < 4; ++k) {
      u32 a[4], b[2];
      const u32 a_row = shared_address(&a_ring[tile % STAGES][top + lane % 16][(2 * k + lane / 16) ^ lane % 8]);
      const u32 b_row = shared_address(&b_ring[tile % STAGES][16 * k + lane % 16][half]);
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : "r"(a_row) : "memory");
      asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];" : "=r"(b[0]), "=r"(b[1]) : "r"(b_row) : "memory");
      asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." TEXT(TYPE.TYPE) ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                   : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                   : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
    }
  }
  for (int i = 0; i < 4; ++i) D[(top + lane / 4 + i / 2 * 8) * N + half * 8 + lane % 4 * 2 + i % 2] = d[i];
}
