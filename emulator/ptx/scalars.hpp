// The types that PTX's instructions and variables name.
#pragma once

#include <bit>
#include <optional>
#include <string_view>

#include <lanewise/ptx_atoms/types.cuh>

namespace lw::emulator {

/// A PTX type, such as `.s32` or `.bf16x2`.
struct Scalar {
  enum class Kind : unsigned char { untyped, unsigned_integer, signed_integer, floating, predicate };
  Kind kind = Kind::untyped;
  int bits = 0;              ///< Of all its elements together.
  Type format = Type::none;  ///< Of a floating-point element.
  int count = 1;

  [[nodiscard]] int bytes() const { return (bits + 7) / 8; }
  [[nodiscard]] int element_bits() const { return bits / count; }
  [[nodiscard]] bool is_signed() const { return kind == Kind::signed_integer; }
  [[nodiscard]] bool is_float() const { return kind == Kind::floating; }
};

std::optional<Scalar> scalar_named(std::string_view name);

/// What an element occupies in a register or a buffer, where a 6-bit one takes a byte.
constexpr int storage_bits(Type type) { return static_cast<int>(std::bit_ceil(static_cast<unsigned>(bits(type)))); }

}  // namespace lw::emulator
