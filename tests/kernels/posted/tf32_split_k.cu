// check: --grid 1,1,3 --arg A=f32:16x44 --arg B=f32:44x8 --arg C=f32:16x8 --arg D=f32:16x8 --arg s32:44
// bugs: race wrong-result lane-mapping wrong-result
#include "bugs.cuh"
__device__ unsigned tf32(float x) { unsigned r; asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(r) : "f"(x)); return r; }
__global__ void splitk(const float* A, const float* B, const float* C, float* D, int K) {
  const int g = threadIdx.x / 4, t = threadIdx.x % 4, chunk = OR_BUG(4, (K + 23) / 24, K / 24) * 8;
  const int end = min(K, (blockIdx.z + 1) * chunk);
  float d[4];
  for (int i = 0; i < 4; ++i) d[i] = blockIdx.z == 0 || BUG == 2 ? C[(g + i / 2 * 8) * 8 + 2 * t + i % 2] : 0.f;
  for (int k = blockIdx.z * chunk; k < end; k += 8) {
    auto a = [&](int r, int c) { return tf32(k + c < end ? A[r * K + k + c] : 0.f); };  // 3
    auto b = [&](int r) { return tf32(k + r < end ? B[(k + r) * 8 + g] : 0.f); };
    const int lo = OR_BUG(3, t, 2 * t), hi = OR_BUG(3, t + 4, 2 * t + 1);
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a(g, lo)), "r"(a(g + 8, lo)), "r"(a(g, hi)), "r"(a(g + 8, hi)), "r"(b(t)), "r"(b(t + 4)));  // 3 4
  }
  for (int i = 0; i < 4; ++i) {
    float* out = &D[(g + i / 2 * 8) * 8 + 2 * t + i % 2];
    if (BUG == 1) *out += d[i]; else atomicAdd(out, d[i]);  // 1 2
  }
}
