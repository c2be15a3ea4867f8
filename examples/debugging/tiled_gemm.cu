// A correct tiled GEMM to try `lanewise check` on, and to break. Four warps compute each 64x64 tile of D.
#include <cuda_fp16.h>
#include <mma.h>

#include <cstdio>
#include <string>
#include <vector>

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

// The sizes are multiples of 64.
void launch(const half* A, const half* B, float* D, int m, int n, int k) {
  tiled_gemm<<<dim3(n / side, m / side), 128>>>(A, B, D, n, k);
}

// It takes M, N and K as its arguments.
int main(int argc, char** argv) {
  const auto size = [&](int i, int usual) { return argc > 3 ? std::stoi(argv[i]) : usual; };
  const int m = size(1, 256), n = size(2, 128), k = size(3, 64);
  std::vector<half> a(m * k), b(k * n);
  for (size_t i = 0; i < a.size(); ++i) a[i] = i % 13 / 8.0f;
  for (size_t i = 0; i < b.size(); ++i) b[i] = i % 11 / 4.0f - 1;
  half *A, *B;
  float* D;
  cudaMalloc(&A, a.size() * sizeof *A);
  cudaMalloc(&B, b.size() * sizeof *B);
  cudaMalloc(&D, m * n * sizeof *D);
  cudaMemcpy(A, a.data(), a.size() * sizeof *A, cudaMemcpyHostToDevice);
  cudaMemcpy(B, b.data(), b.size() * sizeof *B, cudaMemcpyHostToDevice);
  for (int repeat = 0; repeat < 100; ++repeat) launch(A, B, D, m, n, k);
  float corner = 0;
  if (cudaMemcpy(&corner, D, sizeof corner, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  printf("D[0][0] = %g\n", corner);
}
