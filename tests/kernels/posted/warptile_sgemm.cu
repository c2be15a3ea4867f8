// check: --grid 2,2 --block 64 --arg s32:64 --arg s32:64 --arg s32:24 --arg f32:1 --arg A=f32:64x24 --arg B=f32:24x64 --arg f32:0 --arg D=f32:64x64
// bugs: race lane-mapping
#include <cstdio>
#include <vector>
#include "bugs.cuh"
template <int BM, int BN, int BK, int TM, int TN>
__global__ void __launch_bounds__(BM * BN / (TM * TN)) sgemm(int M, int N, int K, float alpha, float* A, float* B, float beta, float* C) {
  __shared__ __align__(16) float As[BK * BM], Bs[BK * BN];
  const int tc = threadIdx.x % (BN / TN), tr = threadIdx.x / (BN / TN);
  A += blockIdx.y * BM * K; B += blockIdx.x * BN; C += blockIdx.y * BM * N + blockIdx.x * BN;
  const int ra = threadIdx.x / (BK / 4), ca = threadIdx.x % (BK / 4), rb = threadIdx.x / (BN / 4), cb = threadIdx.x % (BN / 4);
  float acc[TM * TN] = {0}, m[TM], n[TN];
  for (int k0 = 0; k0 < K; k0 += BK) {
    float4 t = reinterpret_cast<float4*>(&A[ra * K + ca * 4])[0];
    As[(ca * 4 + 0) * BM + ra] = t.x; As[(ca * 4 + 1) * BM + ra] = t.y;  // 1
    As[(ca * 4 + 2) * BM + ra] = t.z; As[(ca * 4 + 3) * BM + ra] = t.w;
    reinterpret_cast<float4*>(&Bs[rb * BN + cb * 4])[0] = reinterpret_cast<float4*>(&B[rb * N + cb * 4])[0];  // 2
    __syncthreads();
    A += BK; B += BK * OR_BUG(2, N, BN);
    for (int k = 0; k < BK; ++k) {
      for (int i = 0; i < TM; ++i) m[i] = As[k * BM + tr * TM + i];  // 1
      for (int i = 0; i < TN; ++i) n[i] = Bs[k * BN + tc * TN + i];  // 1
      for (int i = 0; i < TM; ++i) for (int j = 0; j < TN; ++j) acc[i * TN + j] += m[i] * n[j];
    }
    if (BUG != 1) __syncthreads();
  }
  for (int i = 0; i < TM; ++i) for (int j = 0; j < TN; ++j) {
    float& c = C[(tr * TM + i) * N + tc * TN + j];
    c = alpha * acc[i * TN + j] + beta * c;
  }
}
int main() {
  std::vector<float> h(64 * 64);
  float* d; cudaMalloc(&d, 3 * 64 * 64 * 4);
  sgemm<32, 32, 8, 4, 4><<<dim3(2, 2), 64>>>(64, 64, 24, 1.f, d, d + 4096, 0.f, d + 8192);
  printf("%s\n", cudaGetErrorString(cudaDeviceSynchronize()));
}
