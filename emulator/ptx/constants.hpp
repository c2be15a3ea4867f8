// PTX's literals and constant expressions.
#pragma once

#include <bit>
#include <cstdint>

#include <lanewise/emulator/ptx/tokens.hpp>

namespace lw::emulator {

/// A floating-point literal gives its bits, and sets `is_double` unless it is written 0f.
std::uint64_t read_constant(Tokens& tokens, bool* is_double = nullptr);
/// A count, a size or an index.
int read_small_number(Tokens& tokens);

/// The bits of a literal that was written as a double, where an f32 is wanted.
inline std::uint32_t narrowed_to_f32(std::uint64_t literal) {
  return std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(literal)));
}

}  // namespace lw::emulator
