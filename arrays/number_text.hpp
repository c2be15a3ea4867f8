// Single numbers as programs print them, and the array that a run of them makes.
#pragma once

#include <optional>
#include <span>

#include <lanewise/arrays/array.hpp>

namespace lw::arrays::detail {

struct Number {
  Array::Kind kind = Array::Kind::floating;  ///< Unsigned means hexadecimal.
  double value = 0;
  std::uint64_t pattern = 0;  ///< If hexadecimal, or whole: its two's complement, which a double may not hold.
  int hex_digits = 0;
  int mantissa_digits = 0;  ///< If it has a point and an exponent.
};

/// Takes C's suffixes and hexadecimal floats, inf and nan in any spelling, True and False, and np.float32(1.5).
std::optional<Number> parse_number(std::string_view token);

/// Throws BadInput: `token`, on `line`, is no number. It names the likely cause.
[[noreturn]] void refuse_token(std::size_t line, std::string_view token);

/// Puts 0x before the numbers of a text that was printed with %08x or the like.
std::string with_hex_prefixes(std::string text);

Array to_array(std::vector<std::size_t> shape, std::span<const Number> numbers);

}  // namespace lw::arrays::detail
