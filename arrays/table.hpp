// A matrix as a table of text, with a row on each line.
#pragma once

#include <lanewise/arrays/number_text.hpp>

namespace lw::arrays::detail {

inline bool among(char c, std::string_view choices) { return choices.find(c) != std::string_view::npos; }

/// One line of a table.
struct Row {
  std::size_t line = 0;
  bool labelled = false;  ///< It began as "row 3:" or "A =" do.
  std::string_view label;
  std::vector<Number> numbers;
  std::vector<std::string_view> words;  ///< The cells that are not numbers.
  bool starts_with_word = false;
  std::size_t last_run = 0;  ///< The numbers after the last word.

  Row(std::string_view text, std::size_t line_number);

  /// Titles and headers have few numbers among their words.
  [[nodiscard]] bool is_prose() const {
    return numbers.empty() || words.size() > numbers.size() || (starts_with_word && numbers.size() <= 2 * words.size());
  }

 private:
  void add(std::string_view cell, char separator);
};

/// Whether a cell that is no number is damaged data, such as "1,5" or "...", and so cannot belong to a title.
bool looks_numeric(std::string_view word);

/// `text` is plain, and has no comments.
Array parse_table(std::string_view text, const ExpectedShape& expected);

}  // namespace lw::arrays::detail
