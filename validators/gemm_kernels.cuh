// The kernels that check a GEMM. They use CUDA cores and none of the wrappers or layouts, so they share no fault
// with what they check.
#pragma once

#include <lanewise/gemm/params.cuh>
#include <lanewise/ptx_atoms/types.cuh>

namespace lw::validators::gemm_check {

/// Around and between the lines of every matrix. It is a NaN in both f16 and bf16.
inline constexpr unsigned short poison = 0xffff;
inline constexpr int block_threads = 256;
inline constexpr int reference_tile = 64;

/// A or B, addressed by m or n, and k.
struct Factor {
  const unsigned short* data;
  long long mn_stride;
  long long k_stride;
  int extent;
};

/// An allocation that holds a matrix `first` elements in, and poison everywhere else.
struct Guarded {
  const unsigned short* data;
  long long size;
  long long first;
  long long pitch;
  int rows;
  int cols;
};

/// Both 0 asks for the very bits of the rounded reference, but for the sign of a zero.
struct Tolerance {
  float relative;
  float absolute;
};

struct Findings {
  DoubleWord wrong;
  DoubleWord stray_writes;
  long long stray_offset;  ///< Of one of them, in elements from the start of the matrix.
  int row;                 ///< This and the next three describe one wrong element.
  int col;
  float expected;
  float got;
  float worst;  ///< The largest error, as a fraction of its tolerance.
};

#ifdef __CUDACC__

LW_DEVICE float widen(Type type, unsigned short bits) {
  if (type == Type::bf16) return __uint_as_float(Word{bits} << 16);
  float value = 0;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

/// A finite value, to nearest even.
LW_DEVICE unsigned short narrow(Type type, float value) {
  const Word word = __float_as_uint(value);
  if (type == Type::bf16) return (word + 0x7fff + (word >> 16 & 1)) >> 16;
  unsigned short bits = 0;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

/// The `index`th output of Steele, Lea and Flood's SplitMix64.
LW_DEVICE DoubleWord random_bits(DoubleWord seed, DoubleWord index) {
  DoubleWord x = seed + (index + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

LW_DEVICE float standard_normal(DoubleWord bits) {
  const float uniform = static_cast<float>((bits >> 40) + 1) * 0x1p-24F;
  return sqrtf(-2 * logf(uniform)) * cospif(static_cast<float>(bits & 0xffffff) * 0x1p-23F);
}

LW_DEVICE long long first_index() { return 1LL * blockIdx.x * block_threads + threadIdx.x; }
LW_DEVICE long long index_step() { return 1LL * gridDim.x * block_threads; }

/// Integers from -2 to 2, whose sums are exact in any order, or else standard normal values.
extern "C" __global__ void gemm_fill(gemm::GlobalMatrix matrix, Type type, bool integers, DoubleWord seed) {
  const DoubleWord sequence = random_bits(seed, 0);
  for (long long i = first_index(); i < 1LL * matrix.lines * matrix.line_elements; i += index_step()) {
    const DoubleWord bits = random_bits(sequence, i);
    const float value = integers ? static_cast<float>(bits % 5) - 2 : standard_normal(bits);
    char* line = static_cast<char*>(matrix.data) + i / matrix.line_elements * matrix.pitch_bytes;
    reinterpret_cast<unsigned short*>(line)[i % matrix.line_elements] = narrow(type, value);
  }
}

inline constexpr int panel_depth = 16;
using Panel = double[panel_depth][reference_tile + 1];

LW_DEVICE void load_panel(Panel& panel, const Factor& factor, Type type, int first_mn, int first_k, int depth) {
  for (int i = threadIdx.x; i < panel_depth * reference_tile; i += block_threads) {
    const bool k_fastest = factor.k_stride == 1;
    const int k = k_fastest ? i % panel_depth : i / reference_tile;
    const int mn = k_fastest ? i / panel_depth : i % reference_tile;
    const bool inside = first_mn + mn < factor.extent && first_k + k < depth;
    const long long index = (first_mn + mn) * factor.mn_stride + (first_k + k) * factor.k_stride;
    panel[k][mn] = inside ? widen(type, factor.data[index]) : 0;
  }
}

/// A·B summed in f64, then rounded once to f32. Each block takes one square of the dense result.
extern "C" __global__ void gemm_reference(float* result, Factor a, Factor b, int depth, Type type) {
  constexpr int side = 16;
  constexpr int each = reference_tile / side;
  __shared__ Panel a_panel;
  __shared__ Panel b_panel;
  const int tiles_across = ceil_div(b.extent, int{reference_tile});
  const int top = blockIdx.x / tiles_across * reference_tile;
  const int left = blockIdx.x % tiles_across * reference_tile;
  const int y = threadIdx.x / side;
  const int x = threadIdx.x % side;
  double sums[each * each] = {};
  for (int first_k = 0; first_k < depth; first_k += panel_depth) {
    load_panel(a_panel, a, type, top, first_k, depth);
    load_panel(b_panel, b, type, left, first_k, depth);
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < panel_depth; ++k) {
#pragma unroll
      for (int i = 0; i < each * each; ++i)
        sums[i] += a_panel[k][y + i / each * side] * b_panel[k][x + i % each * side];
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < each * each; ++i) {
    const int row = top + y + i / each * side;
    const int col = left + x + i % each * side;
    if (row < a.extent && col < b.extent) result[1LL * row * b.extent + col] = static_cast<float>(sums[i]);
  }
}

extern "C" __global__ void gemm_compare(Findings* findings, Guarded d, const float* reference, Type type,
                                        Tolerance tolerance) {
  const bool exact = tolerance.relative == 0;
  float worst = 0;
  for (long long i = first_index(); i < d.size; i += index_step()) {
    const long long offset = i - d.first;
    const long long row = offset / d.pitch;
    const long long col = offset % d.pitch;
    if (offset < 0 || row >= d.rows || col >= d.cols) {
      if (d.data[i] != poison && atomicAdd(&findings->stray_writes, 1) == 0) findings->stray_offset = offset;
      continue;
    }
    const float sum = reference[row * d.cols + col];
    const float expected = exact ? widen(type, narrow(type, sum)) : sum;
    const float got = widen(type, d.data[i]);
    if (got == expected) continue;
    const float error = fabsf(got - expected) / (tolerance.relative * fabsf(expected) + tolerance.absolute);
    if (error <= 1) {
      worst = fmaxf(worst, error);
    } else if (atomicAdd(&findings->wrong, 1) == 0) {
      findings->row = static_cast<int>(row);
      findings->col = static_cast<int>(col);
      findings->expected = expected;
      findings->got = got;
    }
  }
  // Floats that are not negative order as their bits do.
  if (worst > 0) atomicMax(reinterpret_cast<int*>(&findings->worst), __float_as_int(worst));
}

#endif

}  // namespace lw::validators::gemm_check
