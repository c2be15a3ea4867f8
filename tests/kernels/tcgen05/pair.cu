// A 256x32 D from a pair of blocks. Each loads half of A and of B, and reports to the first block's barrier.
#define GROUP "2"
#include "ptx.cuh"
__global__ __cluster_dims__(2) void gemm(const __grid_constant__ CUtensorMap A, const __grid_constant__ CUtensorMap B, float* D) {
  __shared__ alignas(1024) char a[128 * 128], b[16 * 128];
  __shared__ Wide full, done;
  __shared__ Word slot;
  const Word warp = threadIdx.x / 32, rank = blockIdx.x;
  if (threadIdx.x == 0) { INIT(full, 1); INIT(done, 1); }
  CLUSTER_SYNC();  // started
  if (warp == 0) ALLOC(slot, 32);
  BEFORE(); CLUSTER_SYNC(); AFTER();  // allocated
  const Word sums = slot;
  for (int step = 0; step < 2; ++step) {
    if (threadIdx.x == 0) {
      const Word first = address(&full) & 0xfeffffff;
      if (rank == 0) EXPECT(full, 2 * (sizeof a + sizeof b));
      LOAD(a, A, 64 * step, 128 * rank, first);
      LOAD(b, B, 64 * step, 16 * rank, first);
    }
    if (threadIdx.x == 0 && rank == 0) {
      WAIT(full, step);
      for (int k = 0; k < 128; k += 32)
        MMA(sums, describe(a + k, 16, 1024, 2), describe(b + k, 16, 1024, 2), BF16 | shape(256, 32), step + k > 0);
      COMMIT_TO(done, 3);
    }
    WAIT(done, step);
    __syncthreads();
  }
  AFTER();  // summed
  for (int col = 0; col < 32; col += 4) {
    float4 v;
    LD(v, sums + (32 * warp << 16) + col);
    *(float4*)&D[(128 * rank + threadIdx.x) * 32 + col] = v;
  }
  WAIT_LD();
  BEFORE(); CLUSTER_SYNC(); AFTER();  // read
  if (warp == 0) DEALLOC(sums, 32);
}
