// check: --block 32 --arg A=f64:8x32 --arg B=f64:32x8:col --arg C=f64:8x8 --arg D=f64:8x8 --arg f64:1 --arg f64:1
// bugs: missing-wait lane-mapping
#include <cooperative_groups.h>
#include <mma.h>
#include <cuda/pipeline>
#include "bugs.cuh"
using namespace nvcuda::wmma;
__global__ void dgemm(const double* A, const double* B, const double* C, double* D, double alpha, double beta) {
  __shared__ alignas(32) double a[2][8][8], b[2][8][8];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto block = cooperative_groups::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  fragment<matrix_a, 8, 8, 4, double, row_major> fa;
  fragment<matrix_b, 8, 8, 4, double, col_major> fb;
  fragment<accumulator, 8, 8, 4, double> acc, c;
  fill_fragment(acc, 0.0);
  const int row = threadIdx.x / 4, col = threadIdx.x % 4 * 2;
  for (int tile = 0, fetched = 0; tile < 4; ++tile) {
    for (; fetched < 4 && fetched < tile + 2; ++fetched) {
      pipe.producer_acquire();
      cuda::memcpy_async(&a[fetched % 2][row][col], A + row * 32 + fetched * 8 + col, cuda::aligned_size_t<16>(16), pipe);
      cuda::memcpy_async(&b[fetched % 2][row][col], B + row * 32 + fetched * 8 + col, cuda::aligned_size_t<16>(16), pipe);
      pipe.producer_commit();
    }
    if (BUG != 1) pipe.consumer_wait();
    for (int k = 0; k < 8; k += 4) {
      load_matrix_sync(fa, &a[tile % 2][0][k], 8);  // 1
      load_matrix_sync(fb, &b[tile % 2][0][k], 8);
      mma_sync(acc, fa, fb, acc);
    }
    pipe.consumer_release();
  }
  load_matrix_sync(c, C, 8, OR_BUG(2, mem_row_major, mem_col_major));  // 2
  for (int i = 0; i < c.num_elements; ++i) c.x[i] = alpha * acc.x[i] + beta * c.x[i];
  store_matrix_sync(D, c, 8, mem_row_major);
}
