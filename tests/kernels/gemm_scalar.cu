// A tiled GEMM on CUDA cores, with ragged edges.
// check: --block 16,16
// with: -DTYPE=float -DSIZE_M=32 -DSIZE_N=48 -DSIZE_K=64 --grid 3,2 --arg A=f32:32x64 --arg B=f32:64x48 --arg C=f32:32x48 --arg D=f32:32x48 | -DTYPE=int -DSIZE_M=20 -DSIZE_N=24 -DSIZE_K=40 --grid 2,2 --arg A=s32:20x40 --arg B=s32:40x24 --arg C=s32:20x24 --arg D=s32:20x24
// with: -DTYPE=double -DSIZE_M=30 -DSIZE_N=18 -DSIZE_K=36 --grid 2,2 --arg A=f64:30x36 --arg B=f64:36x18 --arg C=f64:30x18 --arg D=f64:30x18
#include "common.cuh"

constexpr int M = SIZE_M, N = SIZE_N, K = SIZE_K;

KERNEL(const TYPE* A, const TYPE* B, const TYPE* C, TYPE* D) {
  __shared__ TYPE a[16][16], b[16][16];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, col = blockIdx.x * 16 + x;
  TYPE sum = 0;
  for (int k0 = 0; k0 < K; k0 += 16) {
    a[y][x] = row < M && k0 + x < K ? A[row * K + k0 + x] : 0;
    b[y][x] = col < N && k0 + y < K ? B[(k0 + y) * N + col] : 0;
    __syncthreads();  // filled
    for (int k = 0; k < 16; ++k) sum += a[y][k] * b[k][x];
    __syncthreads();  // drained
  }
  if (row < M && col < N) D[row * N + col] = sum + C[row * N + col];
}
