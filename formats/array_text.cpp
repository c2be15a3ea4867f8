#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include <lanewise/formats/number_text.hpp>
#include <lanewise/formats/text.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::formats {
namespace {

using detail::Number;
using detail::parse_number;
using detail::refuse_token;
constexpr auto npos = std::string_view::npos;

bool among(char c, std::string_view choices) { return choices.find(c) != npos; }

void blank(std::string& text, std::size_t from, std::size_t to) {
  for (std::size_t i = from; i < std::min(to, text.size()); ++i) text[i] = text[i] == '\n' ? '\n' : ' ';
}

/// A spreadsheet's #N/A, #DIV/0! or #NAME? is a missing number, not a comment.
bool starts_with_error_value(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t\n,;"));
  return word == "#N/A" || word.ends_with('!') || word.ends_with('?');
}

void blank_comments(std::string& text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = std::string_view(text).substr(i);
    if (rest.starts_with("//") || (rest.starts_with('#') && !starts_with_error_value(rest))) {
      blank(text, i, text.find('\n', i));
    } else if (rest.starts_with("/*")) {
      blank(text, i, i + std::min(rest.find("*/", 2), rest.size()) + 2);
    }
  }
}

/// One line of a table.
struct Row {
  std::size_t line = 0;
  bool labelled = false;  ///< It began as "row 3:" or "A =" do.
  std::vector<Number> numbers;
  std::vector<std::string_view> words;  ///< The cells that are not numbers.
  bool starts_with_word = false;

  Row(std::string_view text, std::size_t line_number) : line(line_number) {
    const std::size_t label = text.find_last_of(":=");
    labelled = label != npos;
    if (labelled) text.remove_prefix(label + 1);
    const std::size_t first = text.find_first_not_of(" \t,;|");
    if (first == npos) return;
    text = text.substr(first, text.find_last_not_of(" \t,;|") - first + 1);

    // Commas separate cells only where little else does. Beside other separators they are part of a number.
    const auto commas = std::ranges::count(text, ',');
    const bool by_commas = commas > 0 && text.find_first_of(";|") == npos && commas > 2 * bare_gaps(text);
    const char separator = by_commas ? ',' : text.find(';') != npos ? ';' : text.find('|') != npos ? '|' : ' ';
    for (std::size_t start = 0; start <= text.size();) {
      const std::size_t end = cell_end(text, start, separator);
      if (end > start || separator != ' ') add(trimmed(text.substr(start, end - start)), separator);
      start = end + 1;
    }
  }

  /// Titles and headers have few numbers among their words.
  [[nodiscard]] bool is_prose() const {
    return numbers.empty() || words.size() > numbers.size() || (starts_with_word && numbers.size() <= 2 * words.size());
  }

 private:
  /// How often white space alone separates two cells.
  static std::ptrdiff_t bare_gaps(std::string_view text) {
    std::ptrdiff_t gaps = 0;
    for (std::size_t i = text.find_first_of(" \t"); i != npos;) {
      const std::size_t next = text.find_first_not_of(" \t", i);
      gaps += text[i - 1] != ',' && text[next] != ',' ? 1 : 0;
      i = text.find_first_of(" \t", next);
    }
    return gaps;
  }

  static std::size_t cell_end(std::string_view text, std::size_t start, char separator) {
    const std::size_t from = text.substr(start).starts_with('"') ? text.find('"', start + 1) : start;
    return std::min(separator == ' ' ? text.find_first_of(" \t", from) : text.find(separator, from), text.size());
  }

  void add(std::string_view cell, char separator) {
    if (separator == ' ' && cell.ends_with(',')) cell.remove_suffix(1);
    if (cell.size() >= 2 && among(cell.front(), "\"'") && cell.back() == cell.front()) {
      cell = trimmed(cell.substr(1, cell.size() - 2));
    }
    if (const auto number = parse_number(cell)) {
      numbers.push_back(*number);
      return;
    }
    starts_with_word = starts_with_word || (numbers.empty() && words.empty());
    words.push_back(cell);
  }
};

/// Whether a cell that is no number is damaged data, such as "1,5" or "...", and so cannot belong to a title.
bool looks_numeric(std::string_view word) {
  const bool is_dots = word == "..." || word == "…";
  return is_dots || (word.find(',') != npos && word.find_first_not_of("0123456789+-.,eE") == npos);
}

bool counts_from_zero(std::span<const Number> numbers) {
  double expected = 0;
  return std::ranges::all_of(numbers, [&](const Number& number) { return number.value == expected++; });
}

/// pandas numbers its columns in a header, and its rows in a first column that has no heading.
void drop_pandas_labels(std::vector<Row>& rows) {
  if (rows.size() < 2 || rows[0].numbers.size() + 1 != rows[1].numbers.size()) return;
  std::vector<Number> first_column;
  for (const Row& row : std::span(rows).subspan(1)) first_column.push_back(row.numbers.front());
  if (!counts_from_zero(rows[0].numbers) || !counts_from_zero(first_column)) return;
  rows.erase(rows.begin());
  for (Row& row : rows) row.numbers.erase(row.numbers.begin());
}

std::vector<Row> rows_of_numbers(std::string_view text) {
  std::vector<Row> rows;
  std::size_t line = 0;
  for (const std::string_view each : split_lines(text)) {
    Row row(each, ++line);
    const auto damaged = std::ranges::find_if(row.words, looks_numeric);
    if (damaged != row.words.end() && std::ranges::all_of(row.words, looks_numeric)) refuse_token(line, *damaged);
    const bool fills_a_row =
        !rows.empty() && !row.numbers.empty() && row.numbers.size() + row.words.size() == rows.back().numbers.size();
    if (row.is_prose() && !fills_a_row) continue;
    if (!row.words.empty()) refuse_token(line, row.words.front());
    rows.push_back(std::move(row));
  }
  return rows;
}

Array parse_table(std::string_view text) {
  std::vector<Row> rows = rows_of_numbers(text);
  std::size_t widest = 0;
  for (const Row& row : rows) widest = std::max(widest, row.numbers.size());
  // Such as "seed: 42".
  std::erase_if(rows,
                [&](const Row& row) { return row.labelled && row.numbers.size() < std::min<std::size_t>(4, widest); });
  if (rows.empty()) throw BadInput("it has no rows of numbers.");
  drop_pandas_labels(rows);

  std::vector<Number> numbers;
  for (const Row& row : rows) {
    if (row.numbers.size() != rows[0].numbers.size()) {
      throw BadInput(fmt::format("line {} has {} numbers, but line {} has {}; every row needs as many.", row.line,
                                 row.numbers.size(), rows[0].line, rows[0].numbers.size()));
    }
    numbers.insert(numbers.end(), row.numbers.begin(), row.numbers.end());
  }
  return detail::to_array({rows.size(), rows[0].numbers.size()}, numbers);
}

/// Reads nested lists, as numpy, PyTorch, JSON, MATLAB and C initialisers have them. Line ends mean nothing there.
class Lists {
 public:
  explicit Lists(std::string text) : text_(std::move(text)) {}

  /// Nothing if the text has no such list. Several lists of one shape are stacked.
  std::optional<Array> parse() {
    std::vector<Shape> lists;
    while ((at_ = text_.find_first_of("[{", at_)) != npos) {
      const std::size_t start = at_;
      if (!opens_data()) {
        ++at_;
        continue;
      }
      lists.push_back(list(0));
      require_alike(lists);
      blank(text_, start, at_);
    }
    if (lists.empty()) return std::nullopt;
    std::size_t line = 0;
    for (const std::string_view each : split_lines(text_)) {
      const Row row(each, ++line);
      if (row.numbers.empty() || !row.words.empty() || row.labelled) continue;
      throw BadInput(fmt::format("line {} has numbers outside the brackets.", line));
    }
    return detail::to_array(lists.size() == 1 ? lists.front() : stacked(lists), numbers_);
  }

 private:
  using Shape = std::vector<std::size_t>;

  [[nodiscard]] std::size_t line() const {
    return 1 + std::ranges::count(std::string_view(text_).substr(0, at_), '\n');
  }

  [[nodiscard]] std::string_view token(std::size_t from) const {
    const std::string_view rest = std::string_view(text_).substr(std::min(from, text_.size()));
    return rest.substr(0, rest.find_first_of(" \t\n,;[]{}"));
  }

  /// False for the brackets of a subscript, of a title's "[16 x 8]", and of a shape such as torch.Size([16, 8]).
  [[nodiscard]] bool opens_data() const {
    if (!parse_number(token(text_.find_first_not_of(" \t\n[{", at_)))) return false;
    if (at_ > 0 && !among(text_[at_ - 1], " \t\n(=:,")) return false;
    const std::string_view rest = std::string_view(text_).substr(at_ + 1);
    const std::size_t end = rest.find_first_of("[]{}");
    if (end == npos || among(rest[end], "[{")) return true;
    const bool follows_text = !trimmed(line_before()).empty();
    const Row inside(rest.substr(0, end), 0);
    return !follows_text || inside.numbers.size() + inside.words.size() > 3 || rest.substr(0, end).find(';') != npos;
  }

  [[nodiscard]] std::string_view line_before() const {
    const std::string_view before = std::string_view(text_).substr(0, at_);
    return before.substr(before.rfind('\n') + 1);
  }

  void require_alike(const std::vector<Shape>& parts) const {
    if (parts.back() == parts.front()) return;
    throw BadInput(fmt::format("line {} ends {} after {}; every row needs as many numbers.", line(),
                               shape_text(parts.back()), shape_text(parts.front())));
  }

  static Shape stacked(const std::vector<Shape>& parts) {
    Shape shape{parts.size()};
    if (!parts.empty()) shape.insert(shape.end(), parts.front().begin(), parts.front().end());
    return shape;
  }

  Shape item(int depth) {
    if (among(text_[at_], "[{")) return list(depth + 1);
    const std::string_view text = token(at_);
    const auto number = parse_number(text);
    if (!number) refuse_token(line(), text);
    numbers_.push_back(*number);
    at_ += text.size();
    return {};
  }

  Shape list(int depth) {
    if (depth > 8) throw BadInput(fmt::format("line {} nests its brackets too deeply.", line()));
    std::vector<Shape> rows;  // MATLAB ends rows with semicolons.
    std::vector<Shape> items;
    for (++at_;;) {
      at_ = text_.find_first_not_of(" \t\n,", at_);
      if (at_ == npos) throw BadInput("a bracket is never closed; is the file cut short?");
      if (!among(text_[at_], ";]}")) {
        items.push_back(item(depth));
        require_alike(items);
        continue;
      }
      if (!items.empty() || rows.empty()) rows.push_back(stacked(std::exchange(items, {})));
      require_alike(rows);
      if (text_[at_++] != ';') return rows.size() == 1 ? rows.front() : stacked(rows);
    }
  }

  std::string text_;
  std::size_t at_ = 0;
  std::vector<Number> numbers_;
};

}  // namespace

Array parse_array_text(std::string_view bytes) {
  std::string text = plain_text(bytes);
  blank_comments(text);
  std::optional<Array> nested = Lists(text).parse();
  return nested ? std::move(*nested) : parse_table(text);
}

}  // namespace lw::formats
