// Internal to this layer: scanning the text that compilers and tools print.
#pragma once

#include <string_view>
#include <vector>

#include <lanewise/formats/text.hpp>

namespace lw::runtime::detail {

using formats::trimmed;

/// The pieces between separators, trimmed, without the empty ones.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (const std::string_view word : formats::words_of(text, separator)) {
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

}  // namespace lw::runtime::detail
