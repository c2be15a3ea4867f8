// A GEMM by wmma, a warp to a tile.
// check: --block 32
// with: -DTYPE=half -DSUM=float -DTM=16 -DTN=16 -DTK=16 --grid 2,2 --arg A=f16:32x32 --arg B=f16:32x32 --arg C=f32:32x32 --arg D=f32:32x32 | -DTYPE=half -DSUM=half -DTM=32 -DTN=8 -DTK=16 --grid 4,1 --arg A=f16:32x32 --arg B=f16:32x32 --arg C=f16:32x32 --arg D=f16:32x32
// with: -DTYPE=nv_bfloat16 -DSUM=float -DTM=8 -DTN=32 -DTK=16 --grid 1,4 --arg A=bf16:32x32 --arg B=bf16:32x32 --arg C=f32:32x32 --arg D=f32:32x32 | -DTYPE=int8_t -DSUM=int -DTM=16 -DTN=16 -DTK=16 --grid 2,2 --arg A=s8:32x32 --arg B=s8:32x32 --arg C=s32:32x32 --arg D=s32:32x32
// with: -DTYPE=double -DSUM=double -DTM=8 -DTN=8 -DTK=4 --grid 4,4 --arg A=f64:32x32 --arg B=f64:32x32 --arg C=f64:32x32 --arg D=f64:32x32
#include <cuda_bf16.h>
#include <mma.h>

#include <cstdint>

#include "common.cuh"

using namespace nvcuda::wmma;
constexpr int N = 32, K = 32;

KERNEL(const TYPE* A, const TYPE* B, const SUM* C, SUM* D) {
  fragment<matrix_a, TM, TN, TK, TYPE, row_major> a;
  fragment<matrix_b, TM, TN, TK, TYPE, row_major> b;
  fragment<accumulator, TM, TN, TK, SUM> sum, c;
  const int row = blockIdx.y * TM, col = blockIdx.x * TN;
  fill_fragment(sum, SUM(0));
  for (int k = 0; k < K; k += TK) {
    load_matrix_sync(a, A + row * K + k, K);
    load_matrix_sync(b, B + k * N + col, N);
    mma_sync(sum, a, b, sum);
  }
  load_matrix_sync(c, C + row * N + col, N, mem_row_major);
  for (int i = 0; i < c.num_elements; ++i) sum.x[i] += c.x[i];
  store_matrix_sync(D + row * N + col, sum, N, mem_row_major);
}
