// Number formats: between a type's bits and the value that they mean.
#pragma once

#include <cstdint>
#include <string>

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

}  // namespace lw::reference
