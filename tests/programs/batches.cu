// A batch of scaled products on tensor cores, on numbers whose sums round, in a timing loop.
#include <cuda_fp16.h>
#include <mma.h>

#include "common.cuh"

namespace wmma = nvcuda::wmma;
constexpr int m = 32, n = 48, k = 64, batches = 3;

__global__ void products(const half* A, const half* B, const float* C, float* D, float alpha, float beta) {
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::col_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c, sum;
  const int top = blockIdx.x * 16, left = blockIdx.y * 16, place = (blockIdx.z * m + top) * n + left;
  wmma::fill_fragment(sum, 0.0f);
  for (int step = 0; step < k; step += 16) {
    wmma::load_matrix_sync(a, A + (blockIdx.z * k + step) * m + top, m);
    wmma::load_matrix_sync(b, B + (blockIdx.z * k + step) * n + left, n);
    wmma::mma_sync(sum, a, b, sum);
  }
  wmma::load_matrix_sync(c, C + place, n, wmma::mem_row_major);
  for (int i = 0; i < sum.num_elements; ++i) sum.x[i] = fmaf(alpha, sum.x[i], beta * c.x[i]);
  wmma::store_matrix_sync(D + place, sum, n, wmma::mem_row_major);
}

int main() {
  const half* A = filled<half>(batches * m * k, 100000, 1e-5f);
  const half* B = filled<half>(batches * k * n, 100000, 1e-5f);
  const float* C = filled<float>(batches * m * n, 100000, 1e-5f);
  float* D = filled<float>(batches * m * n, 0);
  for (int repeat = 0; repeat < 100; ++repeat) products<<<dim3(m / 16, n / 16, batches), 32>>>(A, B, C, D, 1.1f, -0.7f);
  show("D", D, batches * m * n);
}
