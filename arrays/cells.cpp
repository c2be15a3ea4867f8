#include <lanewise/arrays/cells.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>

#include <lanewise/support/text.hpp>

namespace lw::arrays::detail {
namespace {

bool starts_with_comment(std::string_view text) { return text.starts_with('#') && !starts_with_error_value(text); }

}  // namespace

bool starts_with_error_value(std::string_view text) {
  constexpr std::size_t longest = 16;
  text = text.substr(0, longest);
  const std::string_view word = text.substr(0, text.find_first_of(" \t\n,;"));
  return word.starts_with('#') && (word == "#N/A" || word.ends_with('!') || word.ends_with('?'));
}

char separator_of(std::string_view line) {
  std::string unquoted;
  bool quoted = false;
  for (std::size_t i = 0; i < line.size() && (quoted || !starts_with_comment(line.substr(i))); ++i) {
    quoted = quoted != (line[i] == '"');
    if (!quoted) unquoted += line[i];
  }
  for (const char separator : {'|', '\t', ';', ','}) {
    if (support::trimmed(unquoted).find(separator) != std::string_view::npos) return separator;
  }
  const bool has_x = unquoted.find_first_of("xX") != std::string_view::npos;
  return has_x && unquoted.find_first_not_of("0123456789mnkMNKxX ") == std::string_view::npos ? 'x' : ' ';
}

Cells split_cells(std::string_view line, char separator) {
  Cells cells(1);
  bool quoted = false;
  for (; !line.empty(); line.remove_prefix(1)) {
    const bool after_gap = cells.back().empty() || cells.back().ends_with(' ');
    if (!quoted && after_gap && starts_with_comment(line)) break;
    const char lower = static_cast<char>(std::tolower(static_cast<unsigned char>(line.front())));
    const char letter = lower == '\t' && separator != '\t' ? ' ' : lower;
    if (letter == '"') {
      quoted = !quoted;
    } else if (letter != separator || quoted) {
      cells.back() += letter;
    } else if (separator != ' ' || !cells.back().empty()) {
      cells.emplace_back();
    }
  }
  for (std::string& cell : cells) cell = std::string(support::trimmed(cell));
  return cells;
}

bool is_filler(std::string_view line) {
  const std::size_t first = line.find_first_not_of(" \t,;|\"-:=+");
  return first == std::string_view::npos || starts_with_comment(line.substr(first)) || line.starts_with("```");
}

bool has_shuffled_titles(std::string_view line) {
  std::string stem;
  std::vector<int> numbers;
  int others = 0;
  for (const std::string& cell : split_cells(line, separator_of(line))) {
    if (cell.empty()) continue;
    const std::size_t digits = cell.find_first_of("0123456789");
    const bool numbered = digits != std::string_view::npos && std::isalpha(static_cast<unsigned char>(cell[0])) != 0;
    if (numbered && numbers.empty()) stem = cell.substr(0, digits);
    if (numbered && cell.compare(0, digits, stem) == 0) {
      std::from_chars(cell.data() + digits, cell.data() + cell.size(), numbers.emplace_back());
    } else {
      ++others;
    }
  }
  // The one other title is that of the rows' labels.
  return others <= 1 && !std::ranges::is_sorted(numbers);
}

}  // namespace lw::arrays::detail
