// mxfp8, 128x32x64. A and its factors are stored to tensor memory, and B's factors are copied there.
#include "ptx.cuh"
__global__ void gemm(const uint4* X, const uint4* Y, const Word* SX, const Word* SY, float* Z) {
  __shared__ alignas(1024) uint4 b[4][32], factors[32];
  __shared__ Wide done;
  __shared__ Word slot;
  const Word t = threadIdx.x, warp = t / 32;
  if (t == 0) INIT(done, 1);
  if (warp == 0) ALLOC(slot, 64);
  BEFORE(); __syncthreads(); AFTER();  // allocated
  const Word sums = slot, a = sums + 32, scale_a = sums + 48, scale_b = sums + 52, mine = 32 * warp << 16;
  for (int i = 0; i < 4; ++i) ST(a + mine + 4 * i, X[4 * t + i]);
  const uint4 rows = {SX[t % 32], SX[t % 32 + 32], SX[t % 32 + 64], SX[t % 32 + 96]};
  ST(scale_a + mine, rows);
  b[warp][t % 32] = Y[t % 32 * 4 + warp];
  if (warp == 1) factors[t % 32] = {SY[t % 32]};
  PTX("fence.proxy.async;");
  WAIT_ST();
  BEFORE(); __syncthreads(); AFTER();  // stored
  if (t == 0) {
    COPY(scale_b, describe(factors, 16, 128, 0));
    for (Word k = 0; k < 2; ++k)
      SCALED_MMA(sums, a + 8 * k, describe(b[2 * k], 512, 128, 0), UE8M0 | shape(128, 32) | k << 29 | k << 4, scale_a, scale_b, k);
    COMMIT(done);
  }
  WAIT(done, 0);
  AFTER();  // summed
  for (int col = 0; col < 32; col += 4) {
    float4 v;
    LD(v, sums + mine + col);
    *(float4*)&Z[t * 32 + col] = v;
  }
  WAIT_LD();
  BEFORE(); __syncthreads(); AFTER();  // read
  if (warp == 0) DEALLOC(sums, 64);
}
