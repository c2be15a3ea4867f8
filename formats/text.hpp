// Text as editors, shells and spreadsheets save it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lw::formats {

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

}  // namespace lw::formats
