#include <lanewise/reference/numbers.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::reference {
namespace {

double decode_integer(Type type, Bits value) {
  const Bits sign = sign_bit(type);
  return static_cast<double>(static_cast<std::int64_t>(value ^ sign) - static_cast<std::int64_t>(sign));
}

double decode_magnitude(Type type, Bits magnitude) {
  if (has_nan(type) && magnitude > largest(type)) {
    const bool infinite = has_infinity(type) && magnitude == infinity(type);
    return infinite ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  }
  const int fraction_bits = info(type).fraction_bits + ignored_bits(type);
  const int exponent = static_cast<int>(magnitude >> fraction_bits) - exponent_bias(type);
  const Bits leading_one = exponent >= least_exponent(type) ? Bits{1} << fraction_bits : 0;
  const int unit = std::max(exponent, least_exponent(type)) - fraction_bits;
  return static_cast<double>(leading_one | (magnitude & low_bits(fraction_bits))) *
         std::bit_cast<double>(static_cast<Bits>(unit + exponent_bias(Type::f64)) << 52);
}

Bits encode_integer(Type type, double value) {
  const double least = decode_integer(type, sign_bit(type));
  const double most = decode_integer(type, largest(type));
  if (value < least || value > most || value != std::trunc(value)) {
    throw BadInput(fmt::format("{} is not a value of {}, which holds whole numbers from {} to {}.", value, name(type),
                               least, most));
  }
  return static_cast<Bits>(static_cast<std::int64_t>(value)) & low_bits(bits(type));
}

Bits overflowed(Type type) { return has_infinity(type) ? infinity(type) : largest(type); }

/// `value`'s magnitude in units of 2^unit, rounded.
Bits in_units(Scaled value, int unit, Rounding rounding) {
  const int shift = unit - value.exponent;
  if (shift <= 0) return value.magnitude << -shift;
  const Bits whole = shift < 64 ? value.magnitude >> shift : 0;
  const Bits rest = value.magnitude & low_bits(shift);
  if (rest == 0 || rounding == Rounding::rz) return whole;
  if (is_one_of(rounding, Rounding::rm, Rounding::rp)) {
    return whole + (value.negative == (rounding == Rounding::rm) ? 1 : 0);
  }
  if (shift > 64) return 0;
  const Bits half = Bits{1} << (shift - 1);
  return whole + (rest > half || (rest == half && whole % 2 == 1) ? 1 : 0);
}

}  // namespace

double decode(Type type, Bits bits) {
  if (bits == 0 && type != Type::ue8m0) return 0;  // Crafted inputs are mostly zeros.
  if (type == Type::f64) return std::bit_cast<double>(bits);
  bits &= low_bits(lw::bits(type)) & ~low_bits(ignored_bits(type));
  if (!is_float(type)) return decode_integer(type, bits);
  const double magnitude = decode_magnitude(type, bits & ~sign_bit(type));
  return (bits & sign_bit(type)) != 0 ? -magnitude : magnitude;
}

Bits encode(Type type, double value) {
  if (type == Type::f64) return std::bit_cast<Bits>(value);
  if (!is_float(type)) return encode_integer(type, value);
  if (std::isnan(value)) {
    if (!has_nan(type)) throw BadInput(fmt::format("{} has no NaN; give a number.", name(type)));
    return canonical_nan(type);
  }
  if (value < 0 && sign_bit(type) == 0) {
    throw BadInput(fmt::format("{} is not a value of {}, which has no sign.", value, name(type)));
  }
  if (value == 0 && type == Type::ue8m0) throw BadInput("ue8m0 has no zero; it holds the powers of two from 2^-127.");
  if (std::isinf(value)) return overflowed(type) | (value < 0 ? sign_bit(type) : 0);
  return round_to(type, scaled(value), Rounding::rn, info(type).fraction_bits);
}

Scaled scaled(double value) {
  const auto word = std::bit_cast<Bits>(value);
  const auto field = static_cast<int>(word >> 52 & 0x7ff);
  const Bits leading_one = field != 0 ? Bits{1} << 52 : 0;
  return {std::signbit(value), leading_one | (word & low_bits(52)), std::max(field, 1) - 1075};
}

Bits round_to(Type type, Scaled value, Rounding rounding, int fraction_bits) {
  const Bits sign = value.negative ? sign_bit(type) : 0;
  if (value.magnitude == 0) return sign;
  const int field_shift = info(type).fraction_bits + ignored_bits(type);
  const int unused_bits = field_shift - fraction_bits;
  const int leading = static_cast<int>(std::bit_width(value.magnitude)) - 1 + value.exponent;
  const int exponent = std::max(leading, least_exponent(type));
  if (exponent <= greatest_exponent(type)) {
    // The leading one, and any carry out of the fraction, add to the exponent's field.
    const Bits units = in_units(value, exponent - fraction_bits, rounding);
    Bits magnitude = (static_cast<Bits>(exponent - least_exponent(type)) << field_shift) + (units << unused_bits);
    if (type == Type::ue8m0 && magnitude > 0) --magnitude;  // Its field of 0 is a normal number.
    if (magnitude <= largest(type)) return sign | magnitude;
  }
  const bool inward = rounding == Rounding::rz || rounding == (value.negative ? Rounding::rp : Rounding::rm);
  return sign | (inward ? largest(type) & ~low_bits(unused_bits) : overflowed(type));
}

Bits ulp_distance(Type type, Bits x, Bits y) {
  const auto steps_from_zero = [&](Bits value) { return (value & ~sign_bit(type)) >> ignored_bits(type); };
  const Bits first = steps_from_zero(x);
  const Bits second = steps_from_zero(y);
  return ((x ^ y) & sign_bit(type)) != 0 ? first + second : std::max(first, second) - std::min(first, second);
}

std::string hex(Type type, Bits bits) { return fmt::format("0x{:0{}x}", bits, ceil_div(lw::bits(type), 4)); }

std::string decimal(Type type, Bits bits) {
  const double value = decode(type, bits);
  if (std::isnan(value)) return "nan";
  std::string exact = fmt::format("{}", value);
  // Where the exact value is short, fewer digits would only mislead: 56.25 is not 56.3.
  if (exact.size() <= 10 || !is_float(type) || type == Type::f64) return exact;
  // Up to six digits survive a trip through a normal f32, and `g` drops trailing zeros, so fewer need no trial.
  const int fewest = type == Type::f32 && std::isnormal(static_cast<float>(value)) ? 6 : 1;
  for (int digits = fewest; digits < 17; ++digits) {
    std::string text = fmt::format("{:.{}g}", value, digits);
    double read = 0;
    std::from_chars(text.data(), text.data() + text.size(), read);
    if (decode(type, encode(type, read)) == value) return text;
  }
  return exact;
}

}  // namespace lw::reference
