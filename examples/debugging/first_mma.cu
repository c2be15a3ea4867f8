// A correct first kernel: one warp computes D = A x B + C with one m16n8k16. The indices are those of `lanewise
// layout`.
#include <cuda_bf16.h>

#include <cstdio>

// Two neighbouring elements fill a register, so A is row-major and B is column-major: k is contiguous in both.
__global__ void first_mma(const __nv_bfloat16* A, const __nv_bfloat16* B, const float* C, float* D) {
  const int lane = threadIdx.x;
  unsigned a[4];
  for (int reg = 0; reg < 4; ++reg) {
    const int row = lane / 4 + reg % 2 * 8;
    const int col = lane % 4 * 2 + reg / 2 * 8;
    a[reg] = *reinterpret_cast<const unsigned*>(&A[row * 16 + col]);
  }
  unsigned b[2];
  for (int reg = 0; reg < 2; ++reg) {
    const int row = lane % 4 * 2 + reg * 8;
    const int col = lane / 4;
    b[reg] = *reinterpret_cast<const unsigned*>(&B[col * 16 + row]);
  }
  const auto place = [&](int reg) { return (lane / 4 + reg / 2 * 8) * 8 + lane % 4 * 2 + reg % 2; };
  float sums[4];
  for (int reg = 0; reg < 4; ++reg) sums[reg] = C[place(reg)];
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  for (int reg = 0; reg < 4; ++reg) D[place(reg)] = sums[reg];
}

int main() {
  __nv_bfloat16 *A, *B;
  float *C, *D;
  cudaMallocManaged(&A, 16 * 16 * sizeof *A);
  cudaMallocManaged(&B, 16 * 8 * sizeof *B);
  cudaMallocManaged(&C, 16 * 8 * sizeof *C);
  cudaMallocManaged(&D, 16 * 8 * sizeof *D);
  for (int i = 0; i < 16 * 16; ++i) A[i] = i % 7;
  for (int i = 0; i < 16 * 8; ++i) B[i] = i % 5, C[i] = i;
  first_mma<<<1, 32>>>(A, B, C, D);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  printf("D[0][0] = %g, D[15][7] = %g\n", D[0], D[15 * 8 + 7]);
}
