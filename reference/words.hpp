// Fields of bits among raw words. A field lies within one word, or is two whole words, the low one first.
#pragma once

#include <cstddef>
#include <span>

#include <lanewise/reference/numbers.hpp>

namespace lw::reference {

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
