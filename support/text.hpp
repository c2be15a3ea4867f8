// Text as people save and type it: its encoding, lines and whole numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lw::support {

/// UTF-8 without a byte-order mark, from UTF-8, UTF-16 or Latin-1. Throws BadInput for what is not text.
std::string utf8_text(std::string_view bytes);

/// Whether its start decodes to text, in words with few control characters.
bool is_text(std::string_view bytes);

/// UTF-8 with "\n" line ends, from UTF-8, UTF-16 or Latin-1 with any line ends. Byte-order marks and terminal colours
/// are dropped, and typographic spaces and minus signs become plain ones. Throws BadInput for what is not text.
std::string plain_text(std::string_view bytes);

/// Without their "\n". Line number n is element n - 1.
std::vector<std::string_view> split_lines(std::string_view text);

/// The pieces between separators, without the empty ones.
std::vector<std::string_view> words_of(std::string_view text, char separator = ' ');

/// Takes the first line and its "\n" off `text`, and returns the line.
std::string_view take_line(std::string_view& text);

std::string_view trimmed(std::string_view text);

/// A user's text, in quotes and cut short, for a message.
std::string excerpt(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

struct Ranges {
  std::string text;
  std::size_t left_out = 0;  ///< How many numbers came after the last run that is shown.
};

/// "0-3, 7, 9-10", where `dash` is "-".
inline Ranges as_ranges(std::span<const int> numbers, std::string_view dash,
                        std::size_t most_runs = std::numeric_limits<std::size_t>::max()) {
  std::string text;
  std::size_t first = 0;
  for (std::size_t last = 0, runs = 0; first < numbers.size() && runs < most_runs; first = ++last, ++runs) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text.append(runs == 0 ? "" : ", ").append(std::to_string(numbers[first]));
    if (last != first) text.append(dash).append(std::to_string(numbers[last]));
  }
  return {text, numbers.size() - first};
}

/// A whole number, in decimal or after 0x. Throws BadInput that names `what`, such as "--start".
std::uint64_t parse_unsigned(std::string_view text, std::string_view what);

/// `count` whole numbers below 2^24, or any number of them if `count` is 0, with `separator` between them.
std::vector<int> parse_integers(std::string_view text, char separator, std::size_t count, std::string_view what);

/// `count` whole numbers joined by x, such as "128x256x64". `what` names the text in BadInput.
std::vector<int> parse_extents(std::string_view text, int count, std::string_view what);

/// Decimal digits alone.
std::optional<int> whole_number(std::string_view text);

}  // namespace lw::support

namespace lw::support::detail {

/// The pieces between separators, trimmed, without the empty ones.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (const std::string_view word : words_of(text, separator)) {
    if (const std::string_view piece = trimmed(word); !piece.empty()) pieces.push_back(piece);
  }
  return pieces;
}

/// The text after the first `open` and before the next `close`, or nothing.
inline std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const std::size_t start = text.find(open);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + open.size());
  const std::size_t end = text.find(close);
  return end == std::string_view::npos ? std::string_view{} : text.substr(0, end);
}

}  // namespace lw::support::detail
