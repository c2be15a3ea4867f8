// Single operations as a GPU's ordinary cores do them. They are inline, since the emulator runs them for every lane.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include <lanewise/reference/host_rounding.hpp>
#include <lanewise/reference/numbers.hpp>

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
