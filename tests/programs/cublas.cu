// The GEMM calls of cuBLAS and cuBLASLt, on whole numbers, whose sums are the same in any order.
#include <cublasLt.h>
#include <cublas_v2.h>

#include "common.cuh"

int main() {
  constexpr int m = 48, n = 24, k = 32, ld = 64, size = ld * ld;
  cublasHandle_t handle;
  MUST(cublasCreate(&handle));
  const float alpha = 2, beta = -3;
  float *a = filled<float>(3 * size, 4), *b = filled<float>(3 * size, 4), *c = filled<float>(3 * size, 9);
  for (const cublasOperation_t op_a : {CUBLAS_OP_N, CUBLAS_OP_T}) {
    for (const cublasOperation_t op_b : {CUBLAS_OP_N, CUBLAS_OP_T}) {
      MUST(cublasSgemm(handle, op_a, op_b, m, n, k, &alpha, a, ld, b, ld, &beta, c, ld));
      show("Sgemm", c, size);
    }
  }
  MUST(cublasSgemmStridedBatched(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &alpha, a, ld, size, b, ld, 0, &beta, c, ld,
                                 size, 3));
  show("SgemmStridedBatched", c, 3 * size);

  const __half one = 1.0f, zero = 0.0f;
  __half *x = filled<__half>(size, 3), *y = filled<__half>(size, 3), *z = filled<__half>(size, 3);
  MUST(cublasHgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, x, ld, y, ld, &zero, z, ld));
  show("Hgemm", z, size);
  const int whole_one = 1;
  int* sums = filled<int>(size, 99);
  const signed char* p = filled<signed char>(size, 127);
  const signed char* q = filled<signed char>(size, 127);
  MUST(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &whole_one, p, CUDA_R_8I, ld, q, CUDA_R_8I, ld,
                    &whole_one, sums, CUDA_R_32I, ld, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT));
  show("GemmEx", sums, size);

  cublasLtHandle_t light;
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t x_layout, y_layout, z_layout;
  const cublasOperation_t transposed = CUBLAS_OP_T;
  const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_RELU_BIAS;
  const __half* bias = filled<__half>(m, 20);
  MUST(cublasLtCreate(&light));
  MUST(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  MUST(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof transposed));
  MUST(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
  MUST(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias));
  MUST(cublasLtMatrixLayoutCreate(&x_layout, CUDA_R_16F, k, m, ld));
  MUST(cublasLtMatrixLayoutCreate(&y_layout, CUDA_R_16F, k, n, ld));
  MUST(cublasLtMatrixLayoutCreate(&z_layout, CUDA_R_16F, m, n, ld));
  MUST(cublasLtMatmul(light, operation, &alpha, x, x_layout, y, y_layout, &beta, z, z_layout, z, z_layout, nullptr,
                      nullptr, 0, nullptr));
  show("LtMatmul", z, size);
}
