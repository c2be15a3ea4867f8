// Two 128x16 tiles of D in turn, through one accumulator and two stages. Warp 4 loads, and warp 5 multiplies.
#include "ptx.cuh"
__global__ void gemm(const __grid_constant__ CUtensorMap A, const __grid_constant__ CUtensorMap B, float* D) {
  __shared__ alignas(1024) char a[2][128 * 128], b[2][16 * 128];
  __shared__ Wide full[2], empty[2], done, drained;
  __shared__ Word slot;
  const Word warp = threadIdx.x / 32;
  if (threadIdx.x == 0) {
    for (int i = 0; i < 2; ++i) { INIT(full[i], 1); INIT(empty[i], 1); }
    INIT(done, 1);
    INIT(drained, 128);
  }
  if (warp == 5) { ALLOC(slot, 32); RELINQUISH(); }
  BEFORE(); __syncthreads(); AFTER();  // allocated
  const Word sums = slot;
  for (int tile = 0; tile < 2; ++tile) {
    for (int step = 0; step < 2; ++step) {
      if (threadIdx.x == 128) {
        WAIT(empty[step], tile ^ 1);
        EXPECT(full[step], sizeof a[0] + sizeof b[0]);
        LOAD(a[step], A, 64 * step, 0, address(&full[step]));
        LOAD(b[step], B, 64 * step, 16 * tile, address(&full[step]));
      }
      if (threadIdx.x == 160) {
        if (step == 0) WAIT(drained, tile ^ 1);
        WAIT(full[step], tile);
        AFTER();  // filled
        for (int k = 0; k < 128; k += 32)
          MMA(sums, describe(a[step] + k, 16, 1024, 2), describe(b[step] + k, 16, 1024, 2), BF16 | shape(128, 16), step + k > 0);
        COMMIT(empty[step]);
        if (step == 1) COMMIT(done);
      }
    }
    if (warp < 4) {
      WAIT(done, tile);
      AFTER();  // summed
      for (int col = 0; col < 16; col += 4) {
        float4 v;
        LD(v, sums + (32 * warp << 16) + col);
        *(float4*)&D[threadIdx.x * 32 + 16 * tile + col] = v;
      }
      WAIT_LD();
      BEFORE();  // read
      ARRIVE(drained);
    }
  }
  __syncthreads();  // finished
  if (warp == 5) { AFTER(); DEALLOC(sums, 32); }
}
