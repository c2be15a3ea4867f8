// A GEMM by TMA and wgmma, on numbers whose sums round, which it checks against cuBLAS.
#include <cublas_v2.h>
#include <cuda_bf16.h>

#include <cmath>

#include "common.cuh"
#include "tma.cuh"

using bf16 = __nv_bfloat16;
constexpr int m = 128, n = 16, k = 192;

__device__ unsigned long long descriptor(const bf16* tile) {
  return shared_address(tile) >> 4 | 64ULL << 32 | 1ULL << 62;
}

__global__ void gemm(const __grid_constant__ CUtensorMap A, const __grid_constant__ CUtensorMap B, float* D) {
  __shared__ alignas(1024) bf16 a[64 * 64], b[8 * 64];
  __shared__ unsigned long long full;
  const unsigned barrier = shared_address(&full);
  const int top = blockIdx.x * 64, left = blockIdx.y * 8;
  const auto load = [&](bf16* to, const CUtensorMap& map, int depth, int line) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
            shared_address(to)),
        "l"(&map), "r"(depth), "r"(line), "r"(barrier)
        : "memory");
  };
  if (threadIdx.x == 0) init_barrier(barrier);
  float d[4] = {};
  for (int tile = 0; tile < k / 64; ++tile) {
    __syncthreads();
    if (threadIdx.x == 0) {
      expect_bytes(barrier, sizeof a + sizeof b);
      load(a, A, 64 * tile, top);
      load(b, B, 64 * tile, left);
    }
    wait_for(barrier, tile % 2);
    asm volatile("wgmma.fence.sync.aligned;" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])::"memory");
#pragma unroll
    for (int step = 0; step < 64; step += 16) {
      asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0,%1,%2,%3}, %4, %5, 1, 1, 1, 0, 0;"
                   : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                   : "l"(descriptor(a + step)), "l"(descriptor(b + step)));
    }
    asm volatile("wgmma.commit_group.sync.aligned;\n wgmma.wait_group.sync.aligned 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])::"memory");
  }
  const int row = top + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
  for (int i = 0; i < 4; ++i) D[(row + i / 2 * 8) * n + left + threadIdx.x % 4 * 2 + i % 2] = d[i];
}

CUtensorMap map_of(bf16* matrix, cuuint64_t lines, cuuint32_t box_lines) {
  const cuuint64_t extents[] = {k, lines}, strides[] = {k * sizeof(bf16)};
  const cuuint32_t box[] = {64, box_lines}, steps[] = {1, 1};
  CUtensorMap map;
  MUST(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, matrix, extents, strides, box, steps,
                              CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                              CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  return map;
}

int main() {
  bf16* A = filled<bf16>(m * k, 100000, 1e-5f);
  bf16* B = filled<bf16>(n * k, 100000, 1e-5f);
  float* D = filled<float>(m * n, 0);
  float* reference = filled<float>(m * n, 0);
  gemm<<<dim3(m / 64, n / 8), 128>>>(map_of(A, m, 64), map_of(B, n, 8), D);
  show("D", D, m * n);
  cublasHandle_t handle;
  const float one = 1, zero = 0;
  MUST(cublasCreate(&handle));
  MUST(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &one, B, CUDA_R_16BF, k, A, CUDA_R_16BF, k, &zero,
                    reference, CUDA_R_32F, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  const std::vector<float> got = fetched(D, m * n), wanted = fetched(reference, m * n);
  int wrong = 0;
  for (int i = 0; i < m * n; ++i) wrong += !(std::abs(got[i] - wanted[i]) < 1e-3);
  printf("%d results differ from cuBLAS's\n", wrong);
  return wrong != 0;
}
