// Faulty on purpose: a 32x8x4 product by one m8n8k4, with the wrong row stride for A. -D LDA=4 mends it.
#include <cuda_fp16.h>

#ifndef LDA
#define LDA 8
#endif

// Lanes 4q to 4q + 3, and the four that are 16 further on, compute rows 8q to 8q + 7. B is column-major.
__global__ void quad_pairs(const half* A, const half* B, half* D) {
  const int line = threadIdx.x % 4 + threadIdx.x / 16 * 4;
  const int row = threadIdx.x % 16 / 4 * 8 + line;
  const uint2 a = *reinterpret_cast<const uint2*>(&A[row * LDA]);
  const uint2 b = *reinterpret_cast<const uint2*>(&B[line * 4]);
  uint4 d;
  asm("mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 {%0,%1,%2,%3}, {%4,%5}, {%6,%7}, {%8,%8,%8,%8};"
      : "=r"(d.x), "=r"(d.y), "=r"(d.z), "=r"(d.w)
      : "r"(a.x), "r"(a.y), "r"(b.x), "r"(b.y), "r"(0));
  reinterpret_cast<uint4*>(D)[row] = d;
}

int main() {
  half *A, *B, *D;
  cudaMallocManaged(&A, 32 * 4 * sizeof *A);
  cudaMallocManaged(&B, 4 * 8 * sizeof *B);
  cudaMallocManaged(&D, 32 * 8 * sizeof *D);
  for (int i = 0; i < 32 * 4; ++i) A[i] = i % 7;
  for (int i = 0; i < 4 * 8; ++i) B[i] = i % 5;
  quad_pairs<<<1, 32>>>(A, B, D);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
