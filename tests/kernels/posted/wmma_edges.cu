// check: --grid 2,2 --block 32,2,2 --arg A=bf16:40x56 --arg B=bf16:56x36 --arg D=bf16:40x36 --arg s32:40 --arg s32:36 --arg s32:56
// bugs: lane-mapping misaligned out-of-bounds
#include <cuda_bf16.h>
#include <mma.h>
#include "bugs.cuh"
using namespace nvcuda;
using bf16 = __nv_bfloat16;
__global__ void gemm(const bf16* A, const bf16* B, bf16* C, int M, int N, int K) {
  constexpr int LD = OR_BUG(2, 24, 20);
  __shared__ __align__(32) bf16 sa[32][LD], sb[16][40];
  __shared__ __align__(32) float sc[32][32];
  const int t = threadIdx.x + 32 * (threadIdx.y + 2 * threadIdx.z), r0 = blockIdx.y * 32, c0 = blockIdx.x * 32;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, bf16, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, bf16, std::conditional_t<BUG == 1, wmma::col_major, wmma::row_major>> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
  wmma::fill_fragment(c, 0.f);
  for (int k = 0; k < K; k += 16) {
    for (int i = t; i < 512; i += 128) {
      sa[i / 16][i % 16] = r0 + i / 16 < M && k + i % 16 < K ? A[(r0 + i / 16) * K + k + i % 16] : __float2bfloat16(0.f);
      sb[i / 32][i % 32] = (BUG == 3 || k + i / 32 < K) && c0 + i % 32 < N ? B[(k + i / 32) * N + c0 + i % 32] : bf16(0.f);  // 3
    }
    __syncthreads();
    wmma::load_matrix_sync(a, &sa[16 * threadIdx.y][0], LD);  // 2
    wmma::load_matrix_sync(b, &sb[0][BUG == 1 ? 0 : 16 * threadIdx.z], 40);  // 1
    wmma::mma_sync(c, a, b, c);
    __syncthreads();
  }
  wmma::store_matrix_sync(&sc[16 * threadIdx.y][16 * threadIdx.z], c, 32, wmma::mem_row_major);
  __syncthreads();
  for (int i = t; i < 1024; i += 128)
    if (r0 + i / 32 < M && c0 + i % 32 < N) C[(r0 + i / 32) * N + c0 + i % 32] = __float2bfloat16(sc[i / 32][i % 32]);
}
