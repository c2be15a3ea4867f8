// check: --grid 1,2 --block 16,8 --arg A=s8:16x32 --arg B=s8:32x16 --arg D=s32:16x16
// bugs: lane-mapping dtype-mismatch
#include "bugs.cuh"
__global__ void igemm(const signed char* A, const signed char* B, int* C) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y, col = threadIdx.x;
  int sum = 0;
  for (int k = 0; k < 32; k += 4) {
    const int a = *(const int*)(A + row * 32 + k);
    char4 b = make_char4(B[k * 16 + col], B[(k + 1) * 16 + col], B[(k + 2) * 16 + col], B[(k + 3) * 16 + col]);
    const int packed = OR_BUG(1, *(int*)&b, *(const int*)(B + col * 32 + k));  // 1
    sum = OR_BUG(2, __dp4a(a, packed, sum), (int)__dp4a((unsigned)a, (unsigned)packed, (unsigned)sum));  // 1 2
  }
  C[row * 16 + col] = sum;
}
