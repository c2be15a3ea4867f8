#include <algorithm>
#include <array>
#include <bit>

#include <lanewise/reference/fast/kernels.hpp>
#include <lanewise/reference/fast/lanes.hpp>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/reference/trace.hpp>

namespace lw::reference::fast {
namespace {

LW_CLONED("fma") void multiply_f64(const FastMultiply& problem) {
  const auto [m, n, k] = problem.form.shape;
  for (int row = 0; row < m; ++row) {
    for (int col = 0; col < n; col += width) {
      std::array<double, width> sums{};
      std::memcpy(sums.data(), &problem.d[row * n + col], sizeof sums);
      for (int i = 0; i < k; ++i) {
        const auto a = std::bit_cast<double>(problem.operands.a[row * k + i]);
        const Bits* b = &problem.operands.b[i * n + col];
#pragma GCC unroll 8
        for (int lane = 0; lane < width; ++lane) sums[lane] = std::fma(a, std::bit_cast<double>(b[lane]), sums[lane]);
      }
      std::memcpy(&problem.d[row * n + col], sums.data(), sizeof sums);
    }
  }
}

LW_INLINE void decode_all(Type type, std::span<const Bits> elements, float* values) {
  const Format format = Format::of(type);
  for (std::size_t i = 0; i < elements.size(); i += width) {
    store(values + i, format.decode(load_bits(&elements[i])).value());
  }
}

/// A product of two f16 is exact in f32, so a multiply and an add give an FMA's result.
LW_CLONED("avx2") void multiply_in_f32(const FastMultiply& problem, std::span<float> scratch) {
  const Form& form = problem.form;
  const auto [m, n, k] = form.shape;
  float* a = scratch.data();
  float* b = a + problem.operands.a.size();
  float* c = b + problem.operands.b.size();
  decode_all(form.a, problem.operands.a, a);
  decode_all(form.b, problem.operands.b, b);
  decode_all(form.c, problem.d, c);
  const Format result = Format::of(form.d);
  const int block_size = std::min(problem.numerics.block_size, k);
  const bool keeps_negative_zero = problem.numerics.keeps_negative_zero;
  for (int row = 0; row < matrices(form) * m; ++row) {
    for (int col = 0; col < n; col += width) {
      auto sum = load<Floats>(&c[row * n + col]);
      for (int start = 0; start < k; start += block_size) {
        Floats chain = keeps_negative_zero ? -Floats{} : Floats{};
        for (int i = start; i < std::min(start + block_size, k); ++i) {
          chain += load<Floats>(&b[(row / m * k + i) * n + col]) * a[row * k + i];
        }
        sum += chain;
      }
      store_bits(&problem.d[row * n + col], result.encode(sum, keeps_negative_zero, problem.numerics.nan));
    }
  }
}

}  // namespace

bool try_fma_chain(const FastMultiply& problem) {
  if (!problem.numerics.keeps_negative_zero) return false;
  {
    const detail::HostRounding scope(problem.numerics.rounding);
    multiply_f64(problem);
  }
  // The host has NaN rules of its own.
  const int n = problem.form.shape.n;
  for (int i = 0; i < std::ssize(problem.d); ++i) {
    if (!std::isnan(std::bit_cast<double>(problem.d[i]))) continue;
    problem.d[i] =
        accumulate(problem.form, problem.numerics, dot_product(problem.form, problem.operands, {i / n, i % n}));
  }
  return true;
}

bool try_fma_blocks(const FastMultiply& problem) {
  const bool covered = detail::is_nearest(problem.numerics.rounding) && uses_quad_pairs(problem.form) &&
                       std::isnan(decode(problem.form.d, problem.numerics.nan));
  if (!covered) return false;
  std::vector<float> scratch(problem.operands.a.size() + problem.operands.b.size() + problem.d.size());
  multiply_in_f32(problem, scratch);
  return true;
}

}  // namespace lw::reference::fast
