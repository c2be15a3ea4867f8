// Number formats: between a type's bits and the value that they mean, and scalar arithmetic on them.
#pragma once

#include <bit>
#include <cfenv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>

#include <lanewise/ptx_atoms/form.cuh>

namespace lw::reference {

/// An element in its type's own encoding, in the low bits. A tf32 is the whole f32 word.
using Bits = std::uint64_t;

constexpr Bits low_bits(int count) { return count >= 64 ? ~Bits{0} : (Bits{1} << count) - 1; }
/// The value of the two's complement integer in the low `count` bits.
constexpr std::int64_t sign_extended(Bits bits, int count) {
  return static_cast<std::int64_t>(bits << (64 - count)) >> (64 - count);
}

// The fields of a floating-point type.
constexpr int exponent_bias(Type type) { return (1 << (info(type).exponent_bits - 1)) - 1; }
/// The bits below the fraction, which a tensor core ignores: 13 for tf32, otherwise none.
constexpr int ignored_bits(Type type) {
  return type == Type::tf32 ? info(Type::f32).fraction_bits - info(type).fraction_bits : 0;
}
/// The exponent of the least normal number, which subnormals share.
constexpr int least_exponent(Type type) { return (type == Type::ue8m0 ? 0 : 1) - exponent_bias(type); }
constexpr bool has_infinity(Type type) { return info(type).exponent_bits >= 5 && type != Type::ue8m0; }
constexpr bool has_nan(Type type) { return info(type).exponent_bits >= 4; }
/// 0 for a type without a sign.
constexpr Bits sign_bit(Type type) { return info(type).is_signed ? Bits{1} << (bits(type) - 1) : 0; }
/// The NaN that NVIDIA's arithmetic produces: every bit set but the sign.
constexpr Bits canonical_nan(Type type) { return low_bits(bits(type)) & ~sign_bit(type); }
constexpr Bits infinity(Type type) {
  return low_bits(info(type).exponent_bits) << (info(type).fraction_bits + ignored_bits(type));
}
/// The largest finite value of any type, integers included.
constexpr Bits largest(Type type) {
  if (has_infinity(type)) return infinity(type) - (Bits{1} << ignored_bits(type));
  return canonical_nan(type) - (has_nan(type) ? 1 : 0);
}
constexpr int greatest_exponent(Type type) {
  return static_cast<int>(largest(type) >> (info(type).fraction_bits + ignored_bits(type))) - exponent_bias(type);
}

/// Exact for every type. A tf32 loses its ignored bits first, so 0x7f800001 is infinity.
double decode(Type type, Bits bits);

/// The nearest value, ties to even. Beyond its range a type gives infinity, or its largest value if it has none.
/// Throws BadInput for what a type cannot stand for: an integer that is not exact, a NaN or a sign that it lacks.
Bits encode(Type type, double value);

/// (-1)^negative x magnitude x 2^exponent.
struct Scaled {
  bool negative = false;
  std::uint64_t magnitude = 0;
  int exponent = 0;
};

/// A finite double, exactly.
Scaled scaled(double value);

/// Rounds to a floating-point type as IEEE 754 does, but keeps only `fraction_bits` of its fraction.
Bits round_to(Type type, Scaled value, Rounding rounding, int fraction_bits);

/// How many steps between neighbouring values of a floating-point type lead from `x` to `y`. Both zeros are one value.
Bits ulp_distance(Type type, Bits x, Bits y);

/// "0x3c00": as many digits as the type has.
std::string hex(Type type, Bits bits);

/// Short decimal text that gives these bits again, or "inf" or "nan".
std::string decimal(Type type, Bits bits);

inline constexpr int word_bits = 8 * sizeof(Word);

/// The `count` bits from bit number `first` on.
constexpr Bits get_bits(std::span<const Word> words, std::size_t first, int count) {
  const std::size_t at = first / word_bits;
  if (count > word_bits) return Bits{words[at + 1]} << word_bits | words[at];
  return words[at] >> first % word_bits & low_bits(count);
}

/// Replaces them with the low bits of `value`.
constexpr void set_bits(std::span<Word> words, std::size_t first, int count, Bits value) {
  const std::size_t at = first / word_bits;
  if (count > word_bits) words[at + 1] = static_cast<Word>(value >> word_bits);
  const auto mask = static_cast<Word>(low_bits(count) << first % word_bits);
  words[at] = (words[at] & ~mask) | (static_cast<Word>(value << first % word_bits) & mask);
}

}  // namespace lw::reference

namespace lw::reference::detail {

constexpr bool is_nearest(Rounding rounding) { return is_one_of(rounding, Rounding::unspecified, Rounding::rn); }

/// Sets this thread's rounding for a scope. The compiler does not know that arithmetic depends on it, so what is
/// computed inside must pass through volatile variables or a call that cannot be inlined.
class HostRounding {
 public:
  explicit HostRounding(Rounding rounding) : changed_(!is_nearest(rounding)) {
    if (!changed_) return;
    std::fesetround(rounding == Rounding::rz ? FE_TOWARDZERO : rounding == Rounding::rm ? FE_DOWNWARD : FE_UPWARD);
  }
  ~HostRounding() {
    if (changed_) std::fesetround(FE_TONEAREST);
  }
  HostRounding(const HostRounding&) = delete;
  HostRounding& operator=(const HostRounding&) = delete;

 private:
  bool changed_;
};

inline double host_fma(double a, double b, double c, Rounding rounding) {
  const HostRounding scope(rounding);
  const volatile double addend = c;
  const volatile double result = std::fma(a, b, addend);
  return result;
}

}  // namespace lw::reference::detail

namespace lw::reference {

/// A subnormal becomes a zero of its sign.
constexpr Bits flushed(Type type, Bits bits) { return (bits & infinity(type)) == 0 ? bits & sign_bit(type) : bits; }

/// The value in the low bits. With `flush`, a subnormal counts as zero.
inline double float_value(Type type, Bits bits, bool flush = false) {
  if (type == Type::f32 && !flush) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  bits &= low_bits(lw::bits(type));
  if (flush) bits = flushed(type, bits);
  return type == Type::f64 ? std::bit_cast<double>(bits) : decode(type, bits);
}

/// a x b + c in a double, rounded to odd, so that rounding it again to a narrower type rounds only once. The product
/// must be exact in a double, as that of two f32 values is.
inline double fused_to_odd(double a, double b, double c, Rounding rounding) {
  const double product = a * b;
  const double sum = product + c;
  if (sum == 0 && rounding == Rounding::rm) return -(-product - c);
  const double part = sum - product;
  const double error = (product - (sum - part)) + (c - part);
  const auto bits = std::bit_cast<Bits>(sum);
  if (error == 0 || !std::isfinite(sum) || (bits & 1) != 0) return sum;
  return std::bit_cast<double>((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

/// Calls `formula` with every operation on doubles rounded as `rounding` says.
template <class... Arguments>
double directed(Rounding rounding, double (*formula)(Arguments...), std::type_identity_t<Arguments>... arguments) {
  const detail::HostRounding mode(rounding);
  const volatile auto unseen = formula;
  const volatile double result = unseen(arguments...);
  return result;
}

/// An f32 to the nearest tf32, with ties away from zero, as cvt.rna rounds.
inline Bits to_tf32_away(Bits bits, bool satfinite) {
  constexpr Type type = Type::tf32;
  constexpr Bits unit = Bits{1} << ignored_bits(type);
  const Bits result =
      (std::isfinite(float_value(Type::f32, bits)) ? bits + unit / 2 : bits) & low_bits(32) & ~(unit - 1);
  return satfinite && (result & ~sign_bit(type)) == infinity(type) ? result - unit : result;
}

}  // namespace lw::reference
