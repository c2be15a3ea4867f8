// What an instruction's qualifiers do to a floating-point result.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include <lanewise/emulator/machine/machine.hpp>
#include <lanewise/reference/numbers.hpp>

namespace lw::emulator {

using reference::float_value;

/// The direction that an instruction names, or else `otherwise`.
inline Rounding rounding_of(In in, Rounding otherwise = Rounding::rn) {
  return in.has("rz") ? Rounding::rz : in.has("rm") ? Rounding::rm : in.has("rp") ? Rounding::rp : otherwise;
}

/// What `.sat` and `.relu` make of a value.
inline double clamped(In in, double value) {
  if (in.has("sat")) return value > 0 ? std::min(value, 1.0) : 0;
  return in.has("relu") && value < 0 ? 0 : value;
}

/// Rounds any double to a type as an instruction does, with its `.ftz`, `.sat`, `.relu` and `.satfinite`.
inline u64 finish_float(In in, Type type, double value) {
  if (in.has("sat")) value = clamped(in, value);
  if (type == Type::f64) return std::bit_cast<u64>(value);
  if (std::isnan(value)) return reference::has_nan(type) ? reference::canonical_nan(type) : reference::largest(type);
  if (in.has("relu") && std::signbit(value)) value = 0;
  const Rounding rounding = rounding_of(in);
  const u64 sign = std::signbit(value) ? reference::sign_bit(type) : 0;
  u64 bits = 0;
  if (type == Type::f32 && rounding == Rounding::rn) {
    bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  } else if (in.has("satfinite") && std::abs(value) >= reference::decode(type, reference::largest(type))) {
    bits = sign | reference::largest(type);
  } else if (std::isinf(value) || value == 0) {
    bits = sign | (value == 0 ? 0 : reference::infinity(type));
  } else {
    bits = reference::round_to(type, reference::scaled(value), rounding, info(type).fraction_bits);
  }
  // In a conversion, .ftz concerns only the side that is f32.
  return in.has("ftz") && (type == Type::f32 || in.source_type.format == type) ? reference::flushed(type, bits) : bits;
}

}  // namespace lw::emulator
