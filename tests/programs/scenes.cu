// One program with many small behaviours, right and wrong, of which its first argument picks one.
#include <cublas_v2.h>
#include <cuda.h>
#include <unistd.h>

#include <string>

#include "common.cuh"

enum Way {
  plain,
  short_k,
  swapped_k,
  stuck_k,
  swapped_store,
  wrong_stride,
  wrong_k_stride,
  transposed_b,
  packed_b,
  gathered,
  triangular,
  biased,
  window,
  masked
};

template <Way How>
__global__ void product(const float* A, const float* B, float* D, const int* rows, const float* bias, int m, int n,
                        int k) {
  const int row = blockIdx.x, col = threadIdx.x;
  if (How == triangular && col > row) return;
  float sum = How == biased ? bias[col] : 0;
#pragma unroll 1
  for (int i = 0; i < (How == short_k ? k - 4 : k); ++i) {
    const int a = How == window ? row + i
                                : (How == gathered ? rows[row] : row) * (How == wrong_stride ? n : k) +
                                      (How == swapped_k ? i ^ (row & 1) : i);
    const int b = How == stuck_k          ? (i & ~7) * n + col
                  : How == wrong_k_stride ? i * k + col
                  : How == transposed_b   ? col * k + i
                  : How == packed_b       ? (i * n + col) * 37 % (k * n)
                                          : i * n + col;
    sum += A[a] * B[b];
  }
  D[row * n + (How == swapped_store ? col ^ (row & 1) : col)] = How == masked && col > row ? -1e30f : sum;
}

/// Stores A x B for k from `first` up to `end`, plus `beta` x D. The scalars are floats, so as not to pass for sizes.
__device__ void tile(const float* A, const float* B, float* D, int m, int n, int k, int lda, int ldb, float first,
                     float end, float beta) {
  const int row = blockIdx.y * 8 + threadIdx.y, col = blockIdx.x * 8 + threadIdx.x;
  if (row >= m || col >= n) return;
  float sum = 0;
#pragma unroll 1
  for (int i = first; i < min(k, static_cast<int>(end)); ++i) sum += A[row * lda + i] * B[i * ldb + col];
  D[row * ldb + col] = beta == 0 ? sum : sum + beta * D[row * ldb + col];
}

__global__ void dense(const float* A, const float* B, float* D, int m, int n, int k, float first, float end,
                      float beta) {
  tile(A, B, D, m, n, k, k, n, first, end, beta);
}

__global__ void strided(const float* A, const float* B, float* D, int m, int n, int k, int lda, int ldb) {
  tile(A, B, D, m, n, k, lda, ldb, 0, k, 0);
}

__global__ void constant_sizes(const float* A, const float* B, float* D) { tile(A, B, D, 16, 32, 24, 24, 32, 0, 8, 0); }

/// Launches that compute some or all of a 16x32x24 product.
void multiply_in_parts(const std::string& scene) {
  const int m = 16, n = 32, k = 24;
  const float *A = filled<float>(m * k, 50, 0.01f), *B = filled<float>(k * n, 50, 0.01f);
  float* D = filled<float>(m * n, scene == "part_beta_of_zeros" ? 0 : 9);
  const dim3 grid(n / 8, m / 8), block(8, 8);
  if (scene == "part_late_start") dense<<<grid, block>>>(A, B, D, m, n, k, 1, k, 0);
  if (scene == "part_last_tile") dense<<<grid, block>>>(A, B, D, m, n, k, 16, k, 0);
  if (scene == "part_last_tile_added") dense<<<grid, block>>>(A, B, D, m, n, k, 16, k, 0.5f);
  if (scene == "part_swapped_grid") dense<<<dim3(m / 8, n / 8), block>>>(A, B, D, m, n, k, 0, k, 0);
  if (scene == "part_square_grid") dense<<<dim3(m / 8, m / 8), block>>>(A, B, D, m, n, k, 0, k, 0);
  if (scene == "part_constant") constant_sizes<<<grid, block>>>(A, B, D);
  if (scene == "part_block") strided<<<grid, block>>>(A + 8, B + 8 * n + 16, D + 16, m, 16, 16, k, n);
  for (int first = 0; first < k; first += 8) {
    if (scene == "part_split_k") dense<<<grid, block>>>(A, B, filled<float>(m * n, 0), m, n, k, first, first + 8, 0);
    if (scene == "part_split_k_added") dense<<<grid, block>>>(A, B, D, m, n, k, first, first + 8, 1);
  }
  if (scene.find("beta") == std::string::npos) return;
  float* reference = filled<float>(m * n, 0);
  cudaMemcpy(reference, D, m * n * sizeof(float), cudaMemcpyDefault);
  const float one = 1, beta = scene == "part_beta_stray" ? 0 : 0.5f;
  dense<<<grid, block>>>(A, B, D, m, n, k, 0, k, scene == "part_beta" || scene == "part_beta_stray" ? 0.5f : 0);
  cublasHandle_t handle;
  cublasCreate(&handle);
  cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, B, n, A, k, &beta, reference, n);
  fetched(D, m * n), fetched(reference, m * n);
}

__global__ void overrun(int* values) { values[threadIdx.x] = 1; }

__global__ void spin(volatile int* flag) {
  while (*flag == 0) {
  }
}

__global__ void add_one(int* values, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) ++values[i];
}

template <Way How = plain>
void multiply(const std::string& scene, int m = 24, int n = 16, int k = 40) {
  const float* A = filled<float>(How == window ? m + k : m * k, 50, 0.01f);
  const float* B = scene == "gram" ? A : filled<float>(k * n, 50, 0.01f);
  float* D = filled<float>(m * n, 0);
  std::vector<int> order(m);
  for (int i = 0; i < m; ++i) order[i] = i * 7 % m;
  int* rows = filled<int>(m, 0);
  cudaMemcpy(rows, order.data(), m * sizeof(int), cudaMemcpyDefault);
  product<How><<<scene == "short_grid" ? m - 3 : m, n>>>(A, B, D, rows, filled<float>(n, 9), m, n, k);
  fetched(D, m * n);
  if (scene.find("cublas") == std::string::npos) return;
  cublasHandle_t handle;
  cublasCreate(&handle);
  const float one = 1, zero = 0;
  float* reference = filled<float>(m * n, 0);
  cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, B, n, A, k, &zero, reference, n);
  fetched(reference, m * n);
}

int main(int argc, char** argv) {
  const std::string scene = argv[1];
  const auto is = [&](const char* start) { return scene.rfind(start, 0) == 0; };
  if (is("plain") || is("short_grid")) multiply(scene);
  if (is("large")) multiply(scene, 60000, 32, 16);
  if (is("short_k")) multiply<short_k>(scene);
  if (is("swapped_k")) multiply<swapped_k>(scene);
  if (is("stuck_k")) multiply<stuck_k>(scene);
  if (is("swapped_store")) multiply<swapped_store>(scene);
  if (is("wrong_stride")) multiply<wrong_stride>(scene);
  if (is("wrong_k_stride")) multiply<wrong_k_stride>(scene, 8, 48, 24);
  if (is("transposed_b")) multiply<transposed_b>(scene);
  if (is("gram")) multiply<transposed_b>(scene, 16, 16);
  if (is("packed_b")) multiply<packed_b>(scene);
  if (is("gathered")) multiply<gathered>(scene);
  if (is("triangular")) multiply<triangular>(scene, 16, 16);
  if (is("biased")) multiply<biased>(scene);
  if (is("window")) multiply<window>(scene);
  if (is("masked")) multiply<masked>(scene, 16, 16);
  if (is("part_")) multiply_in_parts(scene);

  int* values = filled<int>(32, 0);
  if (is("plain_then_unread")) add_one<<<1, 32>>>(values, 32);
  if (is("counts")) {
    for (int repeat = 0; repeat < 100; ++repeat) add_one<<<1, 32>>>(values, 32);
    printf("%d\n", fetched(values, 32)[31]);
  }
  if (is("overrun")) overrun<<<1, 64>>>(values);
  if (is("spin")) spin<<<1, 1>>>(values);
  if (is("wide_block")) overrun<<<1, 2048>>>(values);
  if (is("much_shared")) overrun<<<1, 32, 100 << 10>>>(values);
  if (is("long_copy")) cudaMemcpy(values, std::vector<int>(33).data(), 33 * sizeof(int), cudaMemcpyHostToDevice);
  if (is("double_free")) cudaFree(values), cudaFree(values);
  if (is("odd_map")) {
    CUtensorMap map;
    const cuuint64_t extents[] = {5, 4}, strides[] = {20};
    const cuuint32_t box[] = {4, 4}, steps[] = {1, 1};
    cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, values, extents, strides, box, steps, {}, {}, {},
                           {});
  }
  if (is("crash") || is("lack") || is("hang")) {
    // A process of its own, which must not outlive the check.
    const pid_t helper = fork();
    while (helper == 0) pause();
    printf("%d %d\n", getpid(), helper);
  }
  if (is("crash")) return *static_cast<volatile int*>(values);
  if (is("lack")) cudaIpcGetMemHandle(nullptr, values);
  while (is("hang")) pause();
  return argc > 2 ? atoi(argv[2]) : 0;
}
