// A correct tiled GEMM to try `lanewise check` on, and to break. Four warps compute each 64x64 tile of D.
#include <cuda_fp16.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;
constexpr int side = 64;
constexpr int pitch = side + 8;

__global__ void tiled_gemm(const half* A, const half* B, float* D, int n, int k) {
  __shared__ alignas(32) half a_tile[side][pitch];
  __shared__ alignas(32) half b_tile[side][pitch];
  const int top = blockIdx.y * side, left = blockIdx.x * side, strip = threadIdx.x / 32 * 16;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[4];
  for (auto& sum : sums) wmma::fill_fragment(sum, 0.0f);

  for (int k0 = 0; k0 < k; k0 += side) {
    for (int i = threadIdx.x; i < side * side / 8; i += blockDim.x) {
      const int row = i / 8, col = i % 8 * 8;
      reinterpret_cast<uint4&>(a_tile[row][col]) = reinterpret_cast<const uint4&>(A[(top + row) * k + k0 + col]);
      reinterpret_cast<uint4&>(b_tile[row][col]) = reinterpret_cast<const uint4&>(B[(k0 + row) * n + left + col]);
    }
    __syncthreads();
    for (int step = 0; step < side; step += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
      wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b;
      wmma::load_matrix_sync(a, &a_tile[strip][step], pitch);
      for (int j = 0; j < 4; ++j) {
        wmma::load_matrix_sync(b, &b_tile[step][16 * j], pitch);
        wmma::mma_sync(sums[j], a, b, sums[j]);
      }
    }
    __syncthreads();
  }
  for (int j = 0; j < 4; ++j) {
    wmma::store_matrix_sync(&D[(top + strip) * n + left + 16 * j], sums[j], n, wmma::mem_row_major);
  }
}
