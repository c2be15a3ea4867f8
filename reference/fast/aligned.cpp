#include <cmath>
#include <memory>

#include <lanewise/reference/fast/kernels.hpp>
#include <lanewise/reference/fast/lanes.hpp>
#include <lanewise/reference/multiply.hpp>
#include <lanewise/reference/numbers.hpp>
#include <lanewise/reference/sparsity.hpp>

namespace lw::reference::fast {
namespace {

// A term is below 2^(alignment bits + 2), and a block's sum has to fit an int and four more bits.
constexpr int most_alignment_bits = 27;
constexpr int largest_block = 63;

/// A or B, decoded once.
class Decoded {
 public:
  explicit Decoded(std::size_t size)
      : significands_(std::make_unique_for_overwrite<float[]>(size)),
        exponents_(std::make_unique_for_overwrite<int[]>(size)) {}

  LW_INLINE void fill(Type type, std::span<const Bits> elements, bool negated, bool widens) {
    const Format format = Format::of(type);
    for (std::size_t i = 0; i < elements.size(); i += width) {
      Numbers numbers = format.decode(load_bits(&elements[i]));
      if (widens && bits(type) <= 8) numbers = as_f16(numbers);
      store(&significands_[i], negated ? -numbers.significand : numbers.significand);
      store(&exponents_[i], numbers.exponent);
    }
  }

  /// Multiplies eight elements by ue8m0 scale factors, whose last value is NaN.
  LW_INLINE void scale(std::size_t from, const Words& factors) {
    const auto fields = reinterpret<Ints>(factors & 0xff);
    const auto nan = reinterpret<Words>(fields == 0xff);
    store(&significands_[from], load<Words>(&significands_[from]) | nan);
    store(&exponents_[from], load<Ints>(&exponents_[from]) + fields - 127);
  }

  [[nodiscard]] const float* significands(std::size_t from) const { return &significands_[from]; }
  [[nodiscard]] const int* exponents(std::size_t from) const { return &exponents_[from]; }

 private:
  /// Normalises subnormals as far as f16's range allows.
  static LW_INLINE Numbers as_f16(const Numbers& numbers) {
    const auto field = reinterpret<Ints>(reinterpret<Words>(numbers.significand) << 1 >> 24);
    const Ints lowered = max(field - 127, least_exponent(Type::f16) - numbers.exponent);
    const Ints shift = lowered < 0 ? lowered : Ints{};
    return {numbers.significand * power_of_two(-shift), numbers.exponent + shift};
  }

  std::unique_ptr<float[]> significands_;
  std::unique_ptr<int[]> exponents_;
};

/// One element of A, and where the row of B that it multiplies starts.
struct Factor {
  float significand;
  int exponent;
  int b_row;
};

/// A sum of ints with four bits of headroom: 16 x high + low.
class WideSum {
 public:
  LW_INLINE void add(const Ints& value) {
    high_ += value >> 4;
    low_ += value & 15;
  }

  /// This many units of 2^`unit`, in `format`. A result of zero is +0.
  [[nodiscard]] LW_INLINE Words rounded(const Format& format, const Ints& unit, const Numerics& numerics) const {
    const Ints negative = high_ + (low_ >> 4) < 0;
    const Ints low = (low_ ^ negative) - negative;
    const Ints high = ((high_ ^ negative) - negative) + (low >> 4);
    // A sum too large for an int is rounded far above its last four bits, so only whether they are zero matters.
    const Ints large = high >= 1 << 27;
    const auto whole = reinterpret<Ints>(reinterpret<Words>(high) << 4) | (low & 15);
    const Words magnitude = format.round(large != 0 ? high | (((low & 15) != 0) & 1) : whole, unit + (large & 4),
                                         detail::is_nearest(numerics.rounding), numerics.result_bits);
    return magnitude == 0 ? Words{} : magnitude | format.sign(reinterpret<Floats>(negative));
  }

 private:
  Ints high_{};
  Ints low_{};
};

/// One block for eight columns, whose entries in row 0 of B are at `b_significands` and `b_exponents`.
LW_INLINE Words add_block(const Numerics& numerics, const Format& result, std::span<const Factor> factors,
                          const float* b_significands, const int* b_exponents, const Numbers& c) {
  Ints largest = max(c.exponent, all(numerics.exponent_floor));
#pragma GCC unroll 4
  for (const Factor& a : factors) largest = max(largest, load<Ints>(b_exponents + a.b_row) + a.exponent);
  const Ints unit = largest - all(numerics.alignment_bits);

  // Anything scaled by less than 2^-63 is cut to zero anyway, and stopping there avoids slow subnormal floats.
  const Ints least_scale = all(-63);
  WideSum sum;
  sum.add(convert<Ints>(c.significand * power_of_two(max(c.exponent - unit, least_scale))));
  Floats probe = c.significand;  // Significands are too small to overflow, so this finds infinities and NaNs.
  const std::size_t run = std::size_t{1} << (29 - numerics.alignment_bits);
  for (std::size_t start = 0; start < factors.size(); start += run) {
    Words partial{};
#pragma GCC unroll 4
    for (const Factor& a : factors.subspan(start, std::min(run, factors.size() - start))) {
      const Floats product = load<Floats>(b_significands + a.b_row) * a.significand;
      const Ints scale = max(load<Ints>(b_exponents + a.b_row) + a.exponent - unit, least_scale);
      partial += reinterpret<Words>(convert<Ints>(product * power_of_two(scale)));
      probe += product;
    }
    // Where a term is not finite, the sum means nothing and could overflow.
    sum.add(reinterpret<Ints>(partial) & (probe - probe == 0));  // NOLINT(misc-redundant-expression)
  }
  return result.or_special(sum.rounded(result, unit, numerics), probe, numerics.nan);
}

/// With one factor for each row of A and each column of B.
LW_INLINE void apply_scales(const FastMultiply& problem, Decoded& a, Decoded& b) {
  const Matrices& operands = problem.operands;
  const std::size_t products = stored_k(problem.form);
  for (std::size_t i = 0; i < operands.a.size(); i += width) a.scale(i, all_words(operands.scale_a[i / products]));
  for (std::size_t i = 0; i < operands.b.size(); i += width) {
    b.scale(i, load_bits(&operands.scale_b[i % problem.form.shape.n]));
  }
}

LW_CLONED("avx2") void multiply_aligned(const FastMultiply& problem, Decoded& a, Decoded& b) {
  const Form& form = problem.form;
  const Numerics numerics = problem.numerics;
  a.fill(form.a, problem.operands.a, problem.negated, numerics.widens_to_f16);
  b.fill(form.b, problem.operands.b, false, numerics.widens_to_f16);
  if (is_block_scaled(form)) apply_scales(problem, a, b);
  const auto [m, n, k] = form.shape;
  const int products = stored_k(form);
  const detail::SumSchedule schedule(numerics, products);
  const Format c_format = Format::of(form.c);
  const Format result = Format::of(form.d);
  std::array<int, detail::most_products> columns;     // NOLINT(*-member-init)
  std::array<Factor, detail::most_products> factors;  // NOLINT(*-member-init)

  for (int row = 0; row < matrices(form) * m; ++row) {
    if (row == 0 || is_sparse(form)) dense_columns(form, problem.operands.metadata, row, columns);
    const int first_b_row = row / m * k;
    for (int i = 0; i < products; ++i) {
      const int stored = schedule.order[i];
      const std::size_t at = row * products + stored;
      factors[i] = {*a.significands(at), *a.exponents(at), (first_b_row + columns[stored]) * n};
    }
    for (int col = 0; col < n; col += width) {
      Bits* d = &problem.d[row * n + col];
      const Numbers c = c_format.decode(load_bits(d));
      const bool c_is_first = numerics.c_joins == Join::first_block;
      Words sum{};
      for (int block = 0; block < schedule.blocks; ++block) {
        const std::span<const Factor> part(&factors[schedule.begin(block)],
                                           schedule.ends[block] - schedule.begin(block));
        sum = add_block(numerics, result, part, b.significands(col), b.exponents(col),
                        block == 0 && c_is_first ? c : result.decode(sum));
      }
      store_bits(d, c_is_first ? sum : result.encode(result.decode(sum).value() + c.value(), false, numerics.nan));
    }
  }
}

}  // namespace

bool try_aligned_blocks(const FastMultiply& problem) {
  const Numerics& n = problem.numerics;
  const bool covered = n.alignment_bits <= most_alignment_bits && n.cut == Cut::toward_zero && n.group_size == 1 &&
                       n.overflow == Overflow::infinity && !n.keeps_negative_zero &&
                       !is_one_of(n.rounding, Rounding::rm, Rounding::rp) &&
                       std::isnan(decode(problem.form.d, n.nan)) && scales_per_row(problem.form) <= 1 &&
                       std::min(n.block_size, stored_k(problem.form)) <= largest_block;
  if (!covered) return false;
  Decoded a(problem.operands.a.size());
  Decoded b(problem.operands.b.size());
  multiply_aligned(problem, a, b);
  return true;
}

}  // namespace lw::reference::fast
