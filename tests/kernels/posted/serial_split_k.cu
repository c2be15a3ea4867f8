// check: --grid 2,3 --block 64 --arg A=f32:16x24 --arg B=f32:24x8 --arg D=f32:16x8 --arg turns=s32:1x2:zero
// bugs: race race race race
#include "bugs.cuh"
// The parts of a tile take turns to add to it, last block first.
__global__ void gemm(const float* A, const float* B, float* D, int* turns) {
  const int row = blockIdx.x * 8 + threadIdx.x / 8, col = threadIdx.x % 8, part = gridDim.y - 1 - blockIdx.y;
  float sum = 0;
  for (int k = part * 8; k < part * 8 + 8; ++k) sum += A[row * 24 + k] * B[k * 8 + col];
  if (threadIdx.x == 0) {
    int turn;
    do asm volatile("ld.acquire.gpu.global.b32 %0, [%1];" : "=r"(turn) : "l"(turns + OR_BUG(1, blockIdx.x, 0)) : "memory");
    while (turn < part);
  }
  __syncthreads();
  if (BUG == 2) __threadfence();
  D[row * 8 + col] = part == 0 ? sum : __ldcg(&D[row * 8 + col]) + sum;  // 1 2 3 4
  if (BUG == 3) __threadfence_block();
  if (BUG != 4) __syncthreads();
  if (threadIdx.x != 0) return;
  if (BUG == 2 || BUG == 3) atomicAdd(turns + blockIdx.x, 1);
  else asm volatile("red.release.gpu.global.add.s32 [%0], 1;" :: "l"(turns + blockIdx.x) : "memory");
}
