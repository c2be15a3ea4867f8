// Kernels whose results pass through many roundings. Each is right while `stray` is 1.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;
using bf16 = __nv_bfloat16;

__device__ float warp_sum(float x) {
  for (int step = 16; step > 0; step /= 2) x += __shfl_xor_sync(~0U, x, step);
  return x;
}

// 16 queries and 64 keys of 16 elements, with an online softmax whose weights are rounded to bf16.
extern "C" __global__ void attention(const bf16* q, const bf16* k, const bf16* v, bf16* out, float stray) {
  __shared__ __align__(32) float scores[256], sums[256];
  __shared__ __align__(32) bf16 weights[256];
  wmma::fragment<wmma::matrix_a, 16, 16, 16, bf16, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, bf16, wmma::col_major> keys;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, bf16, wmma::row_major> values;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> tile;
  const int first = threadIdx.x * 8;
  float greatest = -INFINITY, total = 0;
  for (int i = first; i < first + 8; ++i) sums[i] = 0;
  for (int key = 0; key < 64; key += 16) {
    wmma::load_matrix_sync(left, q, 16);
    wmma::load_matrix_sync(keys, k + key * 16, 16);
    wmma::fill_fragment(tile, 0);
    wmma::mma_sync(tile, left, keys, tile);
    wmma::store_matrix_sync(scores, tile, 16, wmma::mem_row_major);
    __syncwarp();
    float next = greatest;
    for (int i = first; i < first + 8; ++i) next = fmaxf(next, scores[i] / 4);
    next = fmaxf(next, __shfl_xor_sync(~0U, next, 1));
    const float shrink = __expf(greatest - next);
    greatest = next;
    total *= shrink;
    for (int i = first; i < first + 8; ++i) {
      const float weight = expf(scores[i] / 4 - next);
      total += weight;
      weights[i] = weight;
      sums[i] *= shrink;
    }
    __syncwarp();
    wmma::load_matrix_sync(left, weights, 16);
    wmma::load_matrix_sync(values, v + key * 16, 16);
    wmma::load_matrix_sync(tile, sums, 16, wmma::mem_row_major);
    wmma::mma_sync(tile, left, values, tile);
    wmma::store_matrix_sync(sums, tile, 16, wmma::mem_row_major);
    __syncwarp();
  }
  total += __shfl_xor_sync(~0U, total, 1);
  for (int i = first; i < first + 8; ++i) out[i] = stray * sums[i] / total;
}

// The rest take 256 values.
extern "C" __global__ void layer_norm(const float* x, float* out, float stray) {
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < 256; i += 32) sum += x[i];
  const float mean = warp_sum(sum) / 256;
  for (int i = threadIdx.x; i < 256; i += 32) squares += (x[i] - mean) * (x[i] - mean);
  const float scale = rsqrtf(warp_sum(squares) / 256 + 1e-5f);
  for (int i = threadIdx.x; i < 256; i += 32) out[i] = stray * (x[i] - mean) * scale;
}

// The library's functions take their arguments apart with integer instructions and magic constants.
extern "C" __global__ void library(const float* x, float* out, float stray) {
  for (int i = threadIdx.x; i < 256; i += 32) {
    const float y = bf16(x[i]);
    out[i] = stray * (logf(expf(y) + 2) + tanhf(y) + erff(y) + sinf(3 * y) + powf(fabsf(y), 1.5f));
  }
}

extern "C" __global__ void doubles(const double* x, double* out, float stray) {
  for (int i = threadIdx.x; i < 256; i += 32) out[i] = stray * exp(x[i]) / sqrt(1 + x[i] * x[i]);
}

// The angles owe nothing to any buffer, and are rounded all the same.
extern "C" __global__ void rotary(const float* x, float* out, float stray) {
  for (int i = threadIdx.x; i < 256; i += 32) out[i] = stray * x[i] * cosf(4000 * exp2f(-i / 20.0f));
}

extern "C" __global__ void rounded_by_hand(const float* x, bf16* out, float stray) {
  for (int i = threadIdx.x; i < 256; i += 32) {
    const unsigned bits = __float_as_uint(stray * x[i]);
    const bf16 y = __ushort_as_bfloat16((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    out[i] = float(y) * float(y) - 1;
  }
}

extern "C" __global__ void quantise(const float* x, __nv_fp8_e4m3* out, float stray) {
  for (int i = threadIdx.x; i < 256; i += 32) out[i] = __nv_fp8_e4m3(stray * x[i] / 3);
}

extern "C" __global__ void through_fp8(const float* x, float* out, float stray) {
  for (int i = threadIdx.x; i < 256; i += 32) out[i] = stray * float(__nv_fp8_e4m3(10 * x[i])) / 10;
}

// Lane t sums x[i] x[i + t] in f16, and then applies a leaky ReLU.
extern "C" __global__ void half_sum(const half* x, half* out, float stray) {
  half sum = 0;
  for (int i = 0; i < 1024; ++i) sum = __hfma(x[i % 256], x[(i + threadIdx.x) % 256], sum);
  const float y = stray * float(sum);
  out[threadIdx.x] = y > 0 ? y : y / 8;
}

extern "C" __global__ void kahan(const float* x, float* out, float stray) {
  float sum = 0, lost = 0;
  for (int i = 0; i < 256; ++i) {
    const float term = float(bf16(x[i] * x[(i + threadIdx.x) % 256])) - lost;
    const float next = sum + term;
    lost = next - sum - term;
    sum = next;
  }
  out[threadIdx.x] = stray * sum;
}

extern "C" __global__ void atomic_sum(const half* x, half* out, float stray) {
  for (int i = threadIdx.x; i < 256; i += 32) atomicAdd(out + i % 4, half(stray * fabsf(x[i])));
}

// exp overflows, since the greatest value is not taken off first.
extern "C" __global__ void careless_softmax(const float* x, float* out, float scale) {
  const float weight = __expf(scale * x[threadIdx.x]);
  out[threadIdx.x] = weight / warp_sum(weight);
}

// C = alpha A B + beta C, for 4 x 16 by 16 x 8.
extern "C" __global__ void sgemm(const float* a, const float* b, float* c, float alpha, float beta, int b_stride) {
  float sum = 0;
  for (int k = 0; k < 16; ++k) sum += a[threadIdx.x / 8 * 16 + k] * b[k * b_stride + threadIdx.x % 8];
  c[threadIdx.x] = alpha * sum + beta * c[threadIdx.x];
}

extern "C" __global__ void add(const float* a, const float* b, float* c) {
  for (int i = threadIdx.x; i < 64; i += 32) c[i] = a[i] + b[i];
}

// 4 x depth by depth x 8. Only A's edge is guarded, in steps of 4.
extern "C" __global__ void long_product(const bf16* a, const bf16* b, bf16* d, int depth, int pitch, float stray) {
  float sum = 0;
  for (int k = 0; k < (depth + 3) / 4 * 4; ++k)
    sum += (k < depth ? float(a[threadIdx.x / 8 * depth + k]) : 0) * float(b[threadIdx.x % 8 * pitch + k]);
  d[threadIdx.x] = stray * sum;
}

extern "C" __global__ void keys(const long long* x, long long* out, long long added, int* status) {
  out[threadIdx.x] = x[threadIdx.x] + added;
  if (status != nullptr) *status = threadIdx.x;
}
