#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include <lanewise/reference/trace.hpp>

namespace lw::reference {
namespace {

/// A fixed-point number wide enough for any sum of products of doubles.
class WideSum {
 public:
  void add(double x, double y) {
    const Scaled p = scaled(x);
    const Scaled q = scaled(y);
    const int position = p.exponent + q.exponent - lowest_bit;
    const int sign = p.negative == q.negative ? 1 : -1;
    for (int bit = 0; bit < 53; ++bit) {
      if ((p.magnitude >> bit & 1) != 0) digits_[position + bit] += sign * static_cast<std::int64_t>(q.magnitude);
    }
    carry();
  }

  /// The leading 62 bits, with any that follow folded into the last, so that rounding them rounds the whole sum.
  [[nodiscard]] Scaled leading_bits() const {
    const bool negative = digits_.back() < 0;
    WideSum magnitude = *this;
    if (negative) {
      for (std::int64_t& digit : magnitude.digits_) digit = -digit;
      magnitude.carry();
    }
    Scaled result{.negative = negative};
    for (int position = width - 1; position >= 0; --position) {
      const auto digit = static_cast<Bits>(magnitude.digits_[position]);
      if (result.magnitude >> 61 == 0) {
        result.magnitude <<= 1;
        result.exponent = position + lowest_bit;
      }
      result.magnitude |= digit;
    }
    return result;
  }

 private:
  static constexpr int lowest_bit = -2 * 1074;
  static constexpr int width = 2 * 1024 - lowest_bit + 16;

  /// Leaves every digit 0 or 1, but for the last, which is the sign.
  void carry() {
    for (int position = 0; position + 1 < width; ++position) {
      digits_[position + 1] += digits_[position] >> 1;
      digits_[position] &= 1;
    }
  }

  std::array<std::int64_t, width> digits_{};  ///< One for each bit.
};

/// A product's two factors, the scale factors folded exactly into the first.
std::pair<double, double> factors(const Form& form, const Product& product) {
  if (form.bit_op == BitOp::xor_popc) return {static_cast<double>((product.a ^ product.b) & 1), 1};
  const double scale =
      is_block_scaled(form) ? decode(form.scale, product.scale_a) * decode(form.scale, product.scale_b) : 1;
  return {decode(form.a, product.a) * scale, decode(form.b, product.b)};
}

}  // namespace

ExactSum exact_sum(const Form& form, const DotProduct& dot) {
  WideSum sum;
  double special = 0;
  bool all_negative = true;
  const auto add = [&](double x, double y) {
    all_negative = all_negative && std::signbit(x) != std::signbit(y);
    if (std::isfinite(x) && std::isfinite(y)) {
      sum.add(x, y);
    } else {
      special += x * y;
    }
  };
  add(decode(form.c, dot.c), 1);
  for (const Product& product : dot.products) std::apply(add, factors(form, product));
  if (special != 0) return {special, encode(form.d, special)};

  Scaled leading = sum.leading_bits();
  leading.negative = leading.negative || (all_negative && is_float(form.d));
  const auto nearest = [&](Type type) { return round_to(type, leading, Rounding::rn, info(type).fraction_bits); };
  const double value = decode(Type::f64, nearest(Type::f64));
  return {value, is_float(form.d) ? nearest(form.d) : encode(form.d, std::clamp(value, -0x1p31, 0x1p31 - 1))};
}

}  // namespace lw::reference
