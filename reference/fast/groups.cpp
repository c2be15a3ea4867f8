// mxf4 and nvf4, whose products are added exactly in groups, and then scaled and aligned.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include <lanewise/reference/fast/kernels.hpp>
#include <lanewise/reference/multiply.hpp>
#include <lanewise/reference/sparsity.hpp>

namespace lw::reference::fast {
namespace {

constexpr int group_size = 16;
constexpr int most_groups = 4;

/// A value, and the exponent that it offers to the alignment if it `aligns`.
struct Addend {
  double value = 0;
  int exponent = 0;
  bool aligns = false;
};

Addend addend(Type type, Bits bits) {
  const double value = decode(type, bits);
  const bool aligns = value != 0 && std::isfinite(value);
  return {value, aligns ? std::max(std::ilogb(value), least_exponent(type)) : 0, aligns};
}

std::vector<Addend> addends(Type type, const std::vector<Bits>& elements) {
  std::vector<Addend> all(elements.size());
  std::ranges::transform(elements, all.begin(), [&](Bits bits) { return addend(type, bits); });
  return all;
}

/// Twice each e2m1, which is a whole number.
std::vector<int> halves(const std::vector<Bits>& elements) {
  std::array<int, 16> of_code{};
  for (Bits code = 0; code < of_code.size(); ++code) of_code[code] = static_cast<int>(2 * decode(Type::e2m1, code));
  std::vector<int> all(elements.size());
  std::ranges::transform(elements, all.begin(), [&](Bits bits) { return of_code[bits % of_code.size()]; });
  return all;
}

Bits aligned_sum(const Numerics& numerics, std::span<const Addend> terms) {
  double plain_sum = 0;
  int exponent = numerics.exponent_floor;
  for (const Addend& term : terms) {
    plain_sum += term.value;
    if (term.aligns) exponent = std::max(exponent, term.exponent);
  }
  if (std::isnan(plain_sum)) return numerics.nan & low_bits(32);
  if (std::isinf(plain_sum)) return encode(Type::f32, plain_sum);

  const int unit = exponent - numerics.alignment_bits;
  const double per_unit = std::ldexp(1.0, -unit);
  std::int64_t units = 0;
  for (const Addend& term : terms) units += static_cast<std::int64_t>(term.value * per_unit);
  // A tensor core overflows to infinity even though it rounds toward zero.
  const double sum = static_cast<double>(units) / per_unit;
  if (std::abs(sum) >= 0x1p128) return encode(Type::f32, std::copysign(INFINITY, sum));
  const Bits result =
      round_to(Type::f32, {units < 0, static_cast<Bits>(std::abs(units)), unit}, Rounding::rz, numerics.result_bits);
  return result == sign_bit(Type::f32) ? 0 : result;
}

}  // namespace

bool try_aligned_groups(const FastMultiply& problem) {
  const Form& form = problem.form;
  const Numerics& numerics = problem.numerics;
  const Matrices& operands = problem.operands;
  const bool covered = numerics.group_size == group_size && numerics.block_size >= stored_k(form) &&
                       numerics.alignment_bits <= 40 && numerics.c_joins == Join::first_block &&
                       numerics.aligning_groups == AligningGroups::nonzero_product &&
                       numerics.cut == Cut::toward_zero && numerics.rounding == Rounding::rz &&
                       numerics.overflow == Overflow::infinity && !numerics.keeps_negative_zero &&
                       !numerics.widens_to_f16 && is_block_scaled(form) && form.a == Type::e2m1 &&
                       form.b == Type::e2m1 && stored_k(form) == most_groups * group_size;
  if (!covered) return false;
  const std::vector<int> a = halves(operands.a);
  const std::vector<int> b = halves(operands.b);
  const std::vector<Addend> scales_a = addends(form.scale, operands.scale_a);
  const std::vector<Addend> scales_b = addends(form.scale, operands.scale_b);
  const int n = form.shape.n;
  const int scales = scales_per_row(form);
  std::array<int, detail::most_products> columns{};
  for (int row = 0; row < form.shape.m; ++row) {
    dense_columns(form, operands.metadata, row, columns);
    for (int col = 0; col < n; ++col) {
      Bits& element = problem.d[row * n + col];
      std::array<Addend, most_groups + 1> terms{addend(form.c, element)};
      for (int group = 0; group < most_groups; ++group) {
        int quarters = 0;
        int any_product = 0;
        for (int i = group * group_size; i < (group + 1) * group_size; ++i) {
          const int product = a[row * most_groups * group_size + i] * b[columns[i] * n + col];
          quarters += product;
          any_product |= product;
        }
        const int which = group * scales / most_groups;
        const Addend& x = scales_a[row * scales + which];
        const Addend& y = scales_b[which * n + col];
        terms[group + 1] = {0.25 * quarters * x.value * y.value, x.exponent + y.exponent,
                            any_product != 0 && x.aligns && y.aligns};
      }
      element = aligned_sum(numerics, terms);
    }
  }
  return true;
}

}  // namespace lw::reference::fast
