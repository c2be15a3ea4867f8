#include <lanewise/formats/integers.hpp>

#include <fmt/core.h>
#include <charconv>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::formats {

std::uint64_t parse_unsigned(std::string_view text, std::string_view what) {
  std::string_view digits = text;
  while (digits.starts_with(' ')) digits.remove_prefix(1);
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  if (hexadecimal) digits.remove_prefix(2);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, hexadecimal ? 16 : 10);
  if (error != std::errc() || end != digits.end()) {
    throw BadInput(fmt::format("{} needs a whole number from 0 up, in decimal or after 0x, not '{}'.", what, text));
  }
  return value;
}

std::vector<int> parse_integers(std::string_view text, char separator, std::size_t count, std::string_view what) {
  std::vector<int> values;
  for (std::size_t first = 0, end = 0; end != std::string_view::npos; first = end + 1) {
    end = text.find(separator, first);
    const std::uint64_t value = parse_unsigned(text.substr(first, end - first), what);
    if (value >> 24U != 0) throw BadInput(fmt::format("{} is too large for {}.", value, what));
    values.push_back(static_cast<int>(value));
  }
  if (count != 0 && values.size() != count) {
    throw BadInput(fmt::format("{} needs {} numbers with '{}' between them, not '{}'.", what, count, separator, text));
  }
  return values;
}

std::vector<int> parse_extents(std::string_view text, int count, std::string_view what) {
  const detail::Cells cells = detail::split_cells(text, 'x');
  std::vector<int> extents;
  for (const std::string& cell : cells) {
    if (const auto value = whole_number(cell)) extents.push_back(*value);
  }
  if (extents.size() != cells.size() || std::ssize(extents) != count) {
    throw BadInput(fmt::format("{} takes {} whole numbers joined by x, not '{}'.", what, count, text));
  }
  return extents;
}

std::optional<int> whole_number(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < 0) return std::nullopt;
  return value;
}

}  // namespace lw::formats
