#include <lanewise/arrays/number_text.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/text.hpp>

namespace lw::arrays::detail {
namespace {

using Kind = Array::Kind;

bool is_suffix(std::string_view rest, std::string_view letters) {
  return rest.size() <= 3 && rest.find_first_not_of(letters) == std::string_view::npos;
}

std::optional<Number> parse_pattern(std::string_view digits) {
  Number number{.kind = Kind::unsigned_integer};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number.pattern, 16);
  if (error != std::errc() || !is_suffix({end, digits.end()}, "uUlL")) return std::nullopt;
  number.hex_digits = static_cast<int>(end - digits.begin());
  return number;
}

std::optional<Number> parse_magnitude(std::string_view text, std::chars_format format) {
  Number number;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number.value, format);
  if (error != std::errc() || text.starts_with('-') || !is_suffix({end, text.end()}, "fFuUlL")) return std::nullopt;
  const std::size_t exponent = text.find_first_of("eE");
  if (format != std::chars_format::hex && exponent != std::string_view::npos && text[1] == '.')
    number.mantissa_digits = static_cast<int>(exponent) - 1;
  const bool only_digits = std::all_of(text.begin(), end, [](char c) { return c >= '0' && c <= '9'; });
  if (only_digits && std::from_chars(text.begin(), end, number.pattern).ec == std::errc() &&
      number.pattern >> 63 == 0) {
    number.kind = Kind::signed_integer;
  }
  return number;
}

}  // namespace

std::optional<Number> parse_number(std::string_view token) {
  if (token.starts_with("np.") && token.ends_with(')') && token.find('(') != std::string_view::npos) {
    token = token.substr(token.find('(') + 1, token.size() - token.find('(') - 2);
  }
  if (token == "True" || token == "False") return parse_number(token == "True" ? "1" : "0");
  const bool negative = token.starts_with('-');
  if (negative || token.starts_with('+')) token.remove_prefix(1);
  const bool is_hex = token.starts_with("0x") || token.starts_with("0X");
  if (is_hex) token.remove_prefix(2);
  if (is_hex && token.find_first_of("pP") == std::string_view::npos) {
    return negative ? std::nullopt : parse_pattern(token);
  }
  std::optional<Number> number = parse_magnitude(token, is_hex ? std::chars_format::hex : std::chars_format::general);
  if (number && negative) {
    number->value = -number->value;
    number->pattern = -number->pattern;
    if (number->value == 0) number->kind = Kind::floating;
  }
  return number;
}

void refuse_token(std::size_t line, std::string_view token) {
  if (token.find("...") != std::string_view::npos || token == "…") {
    throw BadInput(
        fmt::format("line {} has '...' where numbers were left out. Print them all, after "
                    "numpy.set_printoptions(threshold=10**9) or "
                    "torch.set_printoptions(profile='full'), or save a .npy file.",
                    line));
  }
  if (token.find(',') != std::string_view::npos) {
    throw BadInput(fmt::format(
        "line {} has {}, whose comma could be a decimal comma, a thousands separator or the gap between two numbers. "
        "Write decimal points and no thousands separators.",
        line, support::excerpt(token)));
  }
  if (token.empty()) throw BadInput(fmt::format("line {} has an empty cell; write 0 if that is meant.", line));
  throw BadInput(fmt::format("line {} has {}, which is not a number.", line, support::excerpt(token)));
}

std::string with_hex_prefixes(std::string text) {
  constexpr std::string_view gaps = " \t\n,;:=|()[]{}\"";
  constexpr std::size_t most_digits = 16;
  const auto each_token = [&](auto&& visit) {
    for (std::size_t start = text.find_first_not_of(gaps); start != std::string::npos;) {
      const std::size_t end = std::min(text.find_first_of(gaps, start), text.size());
      const std::string_view token = std::string_view(text).substr(start, end - start);
      visit(start, token, std::ranges::all_of(token, [](unsigned char c) { return std::isxdigit(c) != 0; }));
      start = text.find_first_not_of(gaps, end);
    }
  };
  // By length: the tokens that could be hexadecimal, and those of them that could be nothing else.
  std::array<std::size_t, most_digits + 1> possible{};
  std::array<std::size_t, most_digits + 1> certain{};
  std::size_t decimals = 0;
  each_token([&](std::size_t, std::string_view token, bool is_hex) {
    decimals += support::contains(token, ".") ? 1 : 0;
    if (!is_hex || !is_one_of(token.size(), 4U, 8U, most_digits)) return;
    ++possible.at(token.size());
    certain.at(token.size()) += token.find_first_not_of("0123456789") != std::string_view::npos ? 1 : 0;
  });
  const std::size_t length = std::ranges::max_element(possible) - possible.begin();
  // A log may hold an address, a commit or the word bf16.
  if (certain.at(length) < 3 || 8 * certain.at(length) < possible.at(length) || possible.at(length) < 2 * decimals)
    return text;
  std::string prefixed;
  std::size_t copied = 0;
  each_token([&](std::size_t start, std::string_view token, bool is_hex) {
    if (!is_hex || token.size() != length) return;
    prefixed.append(text, copied, start - copied) += "0x";
    copied = start;
  });
  return prefixed.append(text, copied);
}

Array to_array(std::vector<std::size_t> shape, std::span<const Number> numbers) {
  const auto has = [&](Kind kind) { return std::ranges::find(numbers, kind, &Number::kind) != numbers.end(); };
  const Kind kind = has(Kind::unsigned_integer) ? Kind::unsigned_integer
                    : has(Kind::floating)       ? Kind::floating
                                                : Kind::signed_integer;
  Array array{.kind = kind, .shape = std::move(shape)};
  const auto has_mantissa = [](const Number& number) {
    return number.mantissa_digits > 0 || !std::isnormal(number.value);
  };
  if (!numbers.empty() && std::ranges::all_of(numbers, has_mantissa))
    array.mantissa_digits = std::ranges::max(numbers, {}, &Number::mantissa_digits).mantissa_digits;
  for (const Number& number : numbers) {
    if (kind == Kind::floating) {
      array.items.push_back(std::bit_cast<std::uint64_t>(number.value));
    } else if (kind == Kind::signed_integer) {
      array.items.push_back(number.pattern);
    } else if (number.value == 0 && !std::signbit(number.value)) {  // printf's %#x writes zero as 0.
      array.items.push_back(number.pattern);
      array.hex_digits = std::max(array.hex_digits, number.hex_digits);
    } else {
      throw BadInput(
          fmt::format("it mixes hexadecimal bit patterns with the value {}; use one or the other.", number.value));
    }
  }
  return array;
}

}  // namespace lw::arrays::detail
