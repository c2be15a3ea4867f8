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
    const int b = How == stuck_k        ? (i & ~7) * n + col
                  : How == transposed_b ? col * k + i
                  : How == packed_b     ? (i * n + col) * 37 % (k * n)
                                        : i * n + col;
    sum += A[a] * B[b];
  }
  D[row * n + (How == swapped_store ? col ^ (row & 1) : col)] = How == masked && col > row ? -1e30f : sum;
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
  if (is("transposed_b")) multiply<transposed_b>(scene);
  if (is("gram")) multiply<transposed_b>(scene, 16, 16);
  if (is("packed_b")) multiply<packed_b>(scene);
  if (is("gathered")) multiply<gathered>(scene);
  if (is("triangular")) multiply<triangular>(scene, 16, 16);
  if (is("biased")) multiply<biased>(scene);
  if (is("window")) multiply<window>(scene);
  if (is("masked")) multiply<masked>(scene, 16, 16);

  int* values = filled<int>(32, 0);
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
