// The kernels that check a GEMM. They use CUDA cores and none of the wrappers, layouts or functors, so they share no
// fault with what they check.
#pragma once

#include <lanewise/gemm/config/params.cuh>
#include <lanewise/ptx_atoms/split_mix.cuh>

namespace lw::validators::gemm_check {

/// Every byte around and between the lines of a matrix. It makes a NaN of every floating-point type.
inline constexpr unsigned char poison = 0xff;
inline constexpr int block_threads = 256;
inline constexpr int reference_tile = 64;

/// Strides are in elements. One of 0 repeats.
struct Tensor {
  void* data;
  Type type;
  int batches;
  int rows;
  int cols;
  long long batch_stride;
  long long row_stride;
  long long col_stride;
};

LW_HD constexpr long long size_of(const Tensor& tensor) { return 1LL * tensor.batches * tensor.rows * tensor.cols; }

/// A, or B transposed: the sum of its tensors, or `first`² - 1 plus the others.
struct SummedTensors {
  Tensor first;
  const void* more[gemm::most_combined - 1];
  int count;
  bool squares_first;
  Tensor scales;  ///< If they have data, each is for this many rows and columns.
  int scale_rows;
  int scale_cols;
};

/// What a tensor is filled with.
struct Filling {
  double deviation;  ///< Of normal values. 0 gives integers from -2 to 2, whose sums are exact in any order.
  bool is_scale;     ///< Then the integers are 1/2, 1 or 2, and the others lie between 1/2 and 1.
  bool k_is_row;
  bool is_sparse;
  /// Each k has an exponent of up to this, which both operands share. With opposite signs their products stay normal.
  int spread;
  double planted;  ///< If it is not 0, it is the last element.
};

enum class Curve : unsigned char { none, relu, gelu, gelu_tanh, silu, magnitude };

/// curve(alpha·sum + the weighted terms) + last
struct EpilogueFormula {
  double alpha;
  int terms;
  Tensor term[gemm::most_inputs + 1];
  double weight[gemm::most_inputs + 1];
  Curve curve;
  Tensor last;
};

/// Both 0 asks for the very bits of the rounded reference, but for the sign of a zero.
struct ErrorBound {
  double relative;
  double absolute;
};

struct Findings {
  DoubleWord wrong;
  DoubleWord checksum;  ///< Of D's bits and their places.
  DoubleWord stray_bytes;
  long long stray_offset;  ///< Of one of them, from the start of the allocation.
  long long wrong_index;   ///< This and the next two describe one wrong element.
  double expected;
  double got;
  float worst;  ///< The largest error, as a fraction of its tolerance.
};

#ifdef __CUDACC__

LW_DEVICE float widen_f16(unsigned short code) {
  float value = 0;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(code));
  return value;
}

LW_DEVICE double load(Type type, const void* data, long long index) {
  const auto at = [&]<class T>(T) { return static_cast<const T*>(data)[index]; };
  constexpr unsigned char byte = 0;
  constexpr unsigned short half = 0;
  if (type == Type::bf16) return __uint_as_float(Word{at(half)} << 16);
  if (type == Type::f16) return widen_f16(at(half));
  if (type == Type::e5m2) return widen_f16(at(byte) << 8);
  if (type == Type::e4m3) return 256 * widen_f16((at(byte) & 0x80) << 8 | (at(byte) & 0x7f) << 7);
  if (type == Type::s8) return static_cast<signed char>(at(byte));
  if (type == Type::s32) return at(0);
  if (type == Type::tf32) return __uint_as_float((at(Word{}) + 0x1000) & 0xffffe000);
  return type == Type::f64 ? at(0.0) : at(0.0F);
}

/// The f16 nearest `value`, ties to even.
LW_DEVICE unsigned short narrow_f16(float value) {
  unsigned short code = 0;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(code) : "f"(value));
  return code;
}

/// Rounds a finite value to nearest even, or for the types that are only ever inputs, towards zero. A tf32 keeps all
/// of f32's bits, so that a kernel that fails to round it is caught, but is never a tie, which GPUs break differently.
LW_DEVICE void store(Type type, void* data, long long index, double value) {
  const auto put = [&]<class T>(T element) { static_cast<T*>(data)[index] = element; };
  const auto single = static_cast<float>(value);
  const Word word = __float_as_uint(single);
  if (type == Type::bf16) put(static_cast<unsigned short>((word + 0x7fff + (word >> 16 & 1)) >> 16));
  if (type == Type::f16) put(narrow_f16(single));
  if (type == Type::e5m2) put(static_cast<unsigned char>(narrow_f16(single) >> 8));
  if (type == Type::e4m3) put(static_cast<unsigned char>((word >> 24 & 0x80) | (narrow_f16(single / 256) >> 7 & 0x7f)));
  if (type == Type::s8) put(static_cast<signed char>(max(-128, min(127, __double2int_rn(value)))));
  if (type == Type::s32) put(__double2int_rn(value));
  if (type == Type::tf32) put((word & 0x1fff) == 0x1000 ? word + 1 : word);
  if (type == Type::f32) put(single);
  if (type == Type::f64) put(value);
}

LW_DEVICE double rounded(Type type, double value) {
  alignas(double) unsigned char element[sizeof(double)];
  store(type, element, 0, value);
  asm volatile("" ::: "memory");
  return load(type, element, 0);
}

LW_DEVICE long long index_of(const Tensor& tensor, long long batch, long long row, long long col) {
  return batch * tensor.batch_stride + row * tensor.row_stride + col * tensor.col_stride;
}

/// Of the `i`th element, counted by batch, row and column.
LW_DEVICE long long index_of(const Tensor& tensor, long long i) {
  const long long line = i / tensor.cols;
  return index_of(tensor, line / tensor.rows, line % tensor.rows, i % tensor.cols);
}

/// The last factor fills the bits that only an f64 has.
LW_DEVICE double standard_normal(DoubleWord bits) {
  const float uniform = static_cast<float>((bits >> 40) + 1) * 0x1p-24F;
  return sqrtf(-2 * logf(uniform)) * cospif(static_cast<float>(bits & 0xffffff) * 0x1p-23F) *
         (1 + static_cast<double>(bits >> 8 & 0xffffffff) * 0x1p-52);
}

LW_DEVICE long long first_index() { return 1LL * blockIdx.x * block_threads + threadIdx.x; }
LW_DEVICE long long index_step() { return 1LL * gridDim.x * block_threads; }

/// Of four neighbours along k, two are kept, or where both draws agree just one.
LW_DEVICE bool is_kept(DoubleWord sequence, long long line, long long k) {
  const DoubleWord bits = split_mix(~sequence, line << 32 | k / 4);
  return k % 4 == bits % 4 || k % 4 == bits / 4 % 4;
}

extern "C" __global__ void gemm_fill(Tensor tensor, Filling filling, DoubleWord seed) {
  const DoubleWord sequence = split_mix(seed, 0);
  for (long long i = first_index(); i < size_of(tensor); i += index_step()) {
    const long long index = index_of(tensor, i);
    const DoubleWord bits = split_mix(sequence, index);
    const bool whole = filling.deviation == 0;
    double value = whole ? static_cast<double>(bits % 5) - 2 : filling.deviation * standard_normal(bits);
    if (filling.is_scale) value = whole ? (1 << bits % 3) / 2.0 : 0.5 + static_cast<double>(bits >> 11) * 0x1p-54;
    if (filling.is_sparse || filling.spread != 0) {
      const long long row = i / tensor.cols % tensor.rows;
      const long long k = filling.k_is_row ? row : i % tensor.cols;
      if (filling.is_sparse && !is_kept(sequence, filling.k_is_row ? i % tensor.cols : row, k)) value = 0;
      value = ldexp(value, filling.spread * (static_cast<int>(split_mix(0, k) % 257) - 128) / 128);
    }
    if (filling.planted != 0 && index == index_of(tensor, size_of(tensor) - 1)) value = filling.planted;
    store(tensor.type, tensor.data, index, value);
  }
}

inline constexpr int panel_depth = 16;
using Panel = double[panel_depth][reference_tile + 1];

LW_DEVICE double element_of(const SummedTensors& factor, long long index) {
  const double first = load(factor.first.type, factor.first.data, index);
  if (factor.count == 1 && !factor.squares_first) return first;
  auto value = static_cast<float>(factor.squares_first ? first * first - 1 : first);
  for (int i = 1; i < factor.count; ++i)
    value += static_cast<float>(load(factor.first.type, factor.more[i - 1], index));
  return rounded(factor.first.type, value);
}

LW_DEVICE void load_panel(Panel& panel, const SummedTensors& factor, int batch, int first_mn, int first_k) {
  const Tensor& tensor = factor.first;
  for (int i = threadIdx.x; i < panel_depth * reference_tile; i += block_threads) {
    const bool k_fastest = tensor.col_stride == 1;
    const int k = k_fastest ? i % panel_depth : i / reference_tile;
    const int mn = k_fastest ? i / panel_depth : i % reference_tile;
    const bool inside = first_mn + mn < tensor.rows && first_k + k < tensor.cols;
    panel[k][mn] = inside ? element_of(factor, index_of(tensor, batch, first_mn + mn, first_k + k)) : 0;
    if (!inside || factor.scales.data == nullptr) continue;
    panel[k][mn] *=
        load(Type::f32, factor.scales.data,
             index_of(factor.scales, batch, (first_mn + mn) / factor.scale_rows, (first_k + k) / factor.scale_cols));
  }
}

LW_DEVICE double curved(Curve curve, double x) {
  constexpr double root_of_two_over_pi = 0.7978845608028654;
  if (curve == Curve::relu) return fmax(x, 0.0);
  if (curve == Curve::gelu) return x * normcdf(x);
  if (curve == Curve::gelu_tanh) return x * (1 + tanh(root_of_two_over_pi * (x + 0.044715 * x * x * x))) / 2;
  if (curve == Curve::silu) return x * (1 + tanh(x / 2)) / 2;
  return curve == Curve::magnitude ? fabs(x) : x;
}

__device__ __noinline__ double evaluate(const EpilogueFormula& formula, double sum, int batch, int row, int col) {
  const auto read = [&](const Tensor& tensor) {
    return load(tensor.type, tensor.data, index_of(tensor, batch, row, col));
  };
  double x = formula.alpha * sum;
  for (int i = 0; i < formula.terms; ++i) x += formula.weight[i] * read(formula.term[i]);
  x = curved(formula.curve, x);
  return formula.last.data == nullptr ? x : x + read(formula.last);
}

/// D in f64. Each block takes one square of the dense result.
extern "C" __global__ void gemm_reference(double* result, const __grid_constant__ SummedTensors a,
                                          const __grid_constant__ SummedTensors b,
                                          const __grid_constant__ EpilogueFormula formula) {
  constexpr int side = 16;
  constexpr int each = reference_tile / side;
  __shared__ Panel a_panel;
  __shared__ Panel b_panel;
  const int m = a.first.rows;
  const int n = b.first.rows;
  const int across = ceil_div(n, int{reference_tile});
  const int down = ceil_div(m, int{reference_tile});
  const int batch = blockIdx.x / across / down;
  const int top = blockIdx.x / across % down * reference_tile;
  const int left = blockIdx.x % across * reference_tile;
  const int y = threadIdx.x / side;
  const int x = threadIdx.x % side;
  double sums[each * each] = {};
  for (int first_k = 0; first_k < a.first.cols; first_k += panel_depth) {
    load_panel(a_panel, a, batch, top, first_k);
    load_panel(b_panel, b, batch, left, first_k);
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
    if (row < m && col < n) result[(1LL * batch * m + row) * n + col] = evaluate(formula, sums[i], batch, row, col);
  }
}

/// From `both`, whose rows are gate and then up: a gated D, and how many times larger an error of the sums becomes
/// there.
extern "C" __global__ void gemm_gate(double* result, double* gains, const double* both, Tensor d, Curve curve) {
  for (long long i = first_index(); i < size_of(d); i += index_step()) {
    const double* const pair = both + i + i / d.cols * d.cols;
    const double gate = curved(curve, pair[0]);
    result[i] = gate * pair[d.cols];
    gains[i] = 1 + fabs(gate) + fabs(pair[d.cols]);
  }
}

/// Judges each element of D, and then poisons it, so that anything else in D's allocation is a stray write.
extern "C" __global__ void gemm_compare(Findings* findings, Tensor d, const double* reference, const double* gains,
                                        ErrorBound tolerance) {
  const bool exact = tolerance.relative == 0 && tolerance.absolute == 0;
  const int width = bits(d.type) / 8;
  float worst = 0;
  DoubleWord checksum = 0;
  for (long long i = first_index(); i < size_of(d); i += index_step()) {
    const long long index = index_of(d, i);
    const bool saturates = d.type == Type::s32 && fabs(reference[i]) >= 0x1p31;
    const double expected = exact || saturates ? rounded(d.type, reference[i]) : reference[i];
    const double got = load(d.type, d.data, index);
    for (int byte = 0; byte < width; ++byte) static_cast<unsigned char*>(d.data)[index * width + byte] = poison;
    checksum += split_mix(__double_as_longlong(got), i);
    if (got == expected || (isnan(got) && isnan(expected))) continue;
    const double gain = gains == nullptr ? 1 : gains[i];
    const double error = fabs(got - expected) / (tolerance.relative * fabs(expected) + gain * tolerance.absolute);
    if (error <= 1) {
      worst = fmaxf(worst, static_cast<float>(error));
    } else if (isinf(got) && got == rounded(d.type, expected * (1 + tolerance.relative))) {
      continue;  // D's type is too narrow for it.
    } else if (atomicAdd(&findings->wrong, 1) == 0) {
      findings->wrong_index = i;
      findings->expected = expected;
      findings->got = got;
    }
  }
  atomicAdd(&findings->checksum, checksum);
  // Floats that are not negative order as their bits do.
  if (worst > 0) atomicMax(reinterpret_cast<int*>(&findings->worst), __float_as_int(worst));
}

extern "C" __global__ void gemm_find_strays(Findings* findings, const unsigned char* memory, long long size) {
  for (long long i = first_index(); i < size; i += index_step()) {
    if (memory[i] != poison && atomicAdd(&findings->stray_bytes, 1) == 0) findings->stray_offset = i;
  }
}

#endif

}  // namespace lw::validators::gemm_check
