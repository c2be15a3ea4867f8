#include <lanewise/arrays/table.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <map>

#include <lanewise/arrays/cells.hpp>
#include <lanewise/ptx_atoms/basics.cuh>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/text.hpp>

namespace lw::arrays::detail {
namespace {

/// How often white space alone separates two cells.
std::ptrdiff_t bare_gaps(std::string_view text) {
  std::ptrdiff_t gaps = 0;
  for (std::size_t i = text.find_first_of(" \t"); i != std::string_view::npos;) {
    const std::size_t next = text.find_first_not_of(" \t", i);
    gaps += text[i - 1] != ',' && text[next] != ',' ? 1 : 0;
    i = text.find_first_of(" \t", next);
  }
  return gaps;
}

std::size_t cell_end(std::string_view text, std::size_t start, char separator) {
  const std::size_t from = text.substr(start).starts_with('"') ? text.find('"', start + 1) : start;
  return std::min(separator == ' ' ? text.find_first_of(" \t", from) : text.find(separator, from), text.size());
}

[[noreturn]] void refuse_shuffled_columns(std::size_t line) {
  throw BadInput(fmt::format("line {} numbers its columns out of order; sort them, or remove that line.", line));
}

/// Whether these are the whole numbers from 0, or from 1, in any order.
bool are_indices(std::span<const Number> numbers) {
  std::vector<double> sorted;
  for (const Number& number : numbers) sorted.push_back(number.kind == Array::Kind::signed_integer ? number.value : -1);
  std::ranges::sort(sorted);
  const auto skips = [](double index, double next) { return next != index + 1; };
  return is_one_of(sorted[0], 0, 1) && std::ranges::adjacent_find(sorted, skips) == sorted.end();
}

/// Whole numbers that count can be told from data if none of the data is written as a whole number.
bool has_whole_numbers(std::span<const Row> rows, std::size_t first_column) {
  return std::ranges::any_of(rows, [&](const Row& row) {
    return std::ranges::count(std::span(row.numbers).subspan(first_column), Array::Kind::signed_integer,
                              &Number::kind) != 0;
  });
}

/// Drops a header that numbers the columns, as pandas writes, and a first column that numbers the rows. Each decides
/// the order of what it numbers.
void apply_index_labels(std::vector<Row>& rows, const ExpectedShape& expected) {
  if (rows.size() < 2) return;
  const std::size_t width = rows[1].numbers.size();
  const std::span body = std::span(rows).subspan(1);
  const std::vector<Number> header = rows[0].numbers;
  const bool is_shorter = header.size() + 1 == width;
  const bool one_row_more = rows.size() == expected.rows + 1 && header.size() == expected.cols;
  const bool has_header =
      are_indices(header) &&
      (is_shorter || (header.size() == width && (one_row_more || (width > 2 && !has_whole_numbers(body, 0)))));
  const std::span data = has_header ? body : std::span(rows);
  std::vector<Number> labels;
  for (const Row& row : data) labels.push_back(row.numbers.front());
  const bool one_column_more = data.size() == expected.rows && width == expected.cols + 1;
  const bool is_labelled =
      width > 1 && are_indices(labels) &&
      (has_header ? is_shorter : one_column_more || (data.size() > 2 && !has_whole_numbers(data, 1)));
  const bool is_expected = rows.size() * width == expected.rows * expected.cols && !is_shorter;
  if (is_expected || (has_header && is_shorter && !is_labelled)) return;
  if (is_labelled) {
    std::ranges::sort(data, {}, [](const Row& row) { return row.numbers[0].value; });
    for (Row& row : data) row.numbers.erase(row.numbers.begin());
  }
  if (!has_header) return;
  if (!std::ranges::is_sorted(header, {}, &Number::value)) refuse_shuffled_columns(rows[0].line);
  rows.erase(rows.begin());
}

/// The commonest count of numbers on a line, among the lines that `count` gives any for.
template <class Count>
std::size_t usual_width(const std::vector<Row>& rows, Count count) {
  std::map<std::size_t, std::size_t> numbers_by_width{{0, 0}};
  for (const Row& row : rows) numbers_by_width[count(row)] += count(row);
  return std::ranges::max_element(numbers_by_width, {}, &std::pair<const std::size_t, std::size_t>::second)->first;
}

/// A logger may put the same word, such as INFO, before each row.
void drop_log_prefixes(std::vector<Row>& rows) {
  const std::size_t width = usual_width(rows, [](const Row& row) { return row.last_run; });
  std::vector<Row*> full;
  for (Row& row : rows) {
    if (row.last_run == width) full.push_back(&row);
  }
  const auto has_the_prefix = [&](const Row* row) {
    return !row->words.empty() && row->words.back() == full[0]->words.back() && !looks_numeric(row->words.back());
  };
  if (width < 2 || full.size() < 2 || !std::ranges::all_of(full, has_the_prefix)) return;
  for (Row* row : full) {
    row->numbers.erase(row->numbers.begin(), row->numbers.end() - static_cast<std::ptrdiff_t>(width));
    row->words.clear();
    row->starts_with_word = false;
  }
}

/// Whether a line that has words is a damaged row of a table this wide, and not a title or part of a log.
bool is_damaged_row(const Row& row, std::size_t width, bool rows_are_labelled) {
  if (row.numbers.empty() || (row.labelled && !rows_are_labelled)) return false;
  const std::size_t cells = row.numbers.size() + row.words.size();
  return row.is_prose() ? cells == width && !row.starts_with_word
                        : width == 0 || cells >= std::min<std::size_t>(width, 8);
}

/// Wide matrices are printed by MATLAB, Octave and libtorch in blocks of columns, and with a common factor.
struct Wrapping {
  std::vector<std::size_t> block_lines;
  double factor = 1;

  /// Whether the line says one of those.
  bool read(const Row& row) {
    if (row.numbers.size() == 1 && row.words == std::vector<std::string_view>{"*"}) {
      factor = row.numbers[0].value;
      return true;
    }
    const bool starts_block =
        row.starts_with_word && is_one_of(row.words[0], "Columns", "Column") && row.words.size() == row.numbers.size();
    if (starts_block) block_lines.push_back(row.line);
    return starts_block;
  }

  void apply(std::vector<Row>& rows) const {
    for (Row& row : rows) {
      for (Number& number : std::span(row.numbers).first(factor == 1 ? 0 : row.numbers.size())) {
        // Through text, so that the product has as few digits as were printed.
        number = parse_number(fmt::format("{:.14e}", number.value * factor)).value_or(number);
      }
    }
    if (block_lines.size() < 2) return;
    const std::size_t height = std::ranges::lower_bound(rows, block_lines[1], {}, &Row::line) - rows.begin();
    if (height == 0 || rows.size() != height * block_lines.size()) {
      throw BadInput(
          fmt::format("line {} starts a block of columns, but the blocks differ in height.", block_lines[1]));
    }
    for (std::size_t i = height; i < rows.size(); ++i)
      std::ranges::copy(rows[i].numbers, std::back_inserter(rows[i % height].numbers));
    rows.erase(rows.begin() + static_cast<std::ptrdiff_t>(height), rows.end());
  }
};

std::vector<Row> rows_of_numbers(std::string_view text) {
  std::vector<Row> rows;
  Wrapping wrapping;
  bool has_numbers = false;
  for (std::size_t line = 1; !text.empty(); ++line) {
    const std::string_view each = support::take_line(text);
    Row row(each, line);
    if (!has_numbers && row.numbers.empty() && has_shuffled_titles(each)) refuse_shuffled_columns(line);
    if (!row.words.empty() && std::ranges::all_of(row.words, looks_numeric)) refuse_token(line, row.words[0]);
    if (row.words == std::vector<std::string_view>{"\\"}) {
      throw BadInput(fmt::format(
          "line {} continues in another block of columns; print the frame with to_string() or to_csv().", line));
    }
    has_numbers = has_numbers || !row.is_prose();
    if (!row.numbers.empty() && !wrapping.read(row)) rows.push_back(std::move(row));
  }
  drop_log_prefixes(rows);
  const std::size_t width =
      usual_width(rows, [](const Row& row) { return row.words.empty() ? row.numbers.size() : 0; });
  const auto is_full = [&](const Row& row) { return row.words.empty() && row.numbers.size() == width; };
  const bool labelled = std::ranges::none_of(rows, [&](const Row& row) { return is_full(row) && !row.labelled; });
  for (const Row& row : rows) {
    if (!row.words.empty() && is_damaged_row(row, width, labelled)) refuse_token(row.line, row.words[0]);
  }
  // What is labelled and short is a setting, such as "seed: 42".
  std::erase_if(rows, [&](const Row& row) {
    return !row.words.empty() || (row.labelled && row.numbers.size() < (labelled ? std::min<std::size_t>(4, width)
                                                                                 : std::max<std::size_t>(width, 2)));
  });
  wrapping.apply(rows);
  return rows;
}

/// Labels such as "element 14:" or "r1c6=" decide the order of their rows, if each has its own whole numbers.
void sort_by_labels(std::vector<Row>& rows) {
  std::map<std::vector<int>, std::size_t> places;
  for (const Row& row : rows) {
    std::string digits(row.label);
    std::ranges::replace_if(digits, [](char c) { return (c < '0' || c > '9') && c != '.'; }, ' ');
    std::vector<int> indices;
    for (const std::string_view word : support::words_of(digits)) {
      const std::optional<int> index = support::whole_number(word);
      if (!index && word != ".") return;
      if (index) indices.push_back(*index);
    }
    if (!places.emplace(std::move(indices), places.size()).second) return;
  }
  std::vector<Row> sorted;
  for (const auto& [indices, place] : places) sorted.push_back(std::move(rows[place]));
  rows = std::move(sorted);
}

/// The matrix, if the table has a line of row, column and value for each of the expected elements.
std::optional<Array> from_coordinates(std::span<const Number> numbers, const ExpectedShape& expected) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, Number> elements;
  for (std::size_t i = 0; i < numbers.size(); i += 3) {
    const Number& row = numbers[i];
    const Number& col = numbers[i + 1];
    const bool are_whole = row.kind == Array::Kind::signed_integer && col.kind == Array::Kind::signed_integer;
    if (are_whole && row.pattern < expected.rows && col.pattern < expected.cols)
      elements[{row.pattern, col.pattern}] = numbers[i + 2];
  }
  if (3 * elements.size() != numbers.size()) return std::nullopt;
  std::vector<Number> values;
  for (const auto& [at, value] : elements) values.push_back(value);
  return to_array({expected.rows, expected.cols}, values);
}

/// Many programs print "16 8" before such a matrix.
void drop_shape_line(std::vector<Row>& rows) {
  if (rows.size() < 2 || rows[0].numbers.size() != 2 || rows[1].numbers.size() == 2) return;
  const std::vector<Number>& sizes = rows[0].numbers;
  if (sizes[0].pattern == rows.size() - 1 && sizes[1].pattern == rows[1].numbers.size()) rows.erase(rows.begin());
}

std::string_view unsigned_part(std::string_view number) { return number.substr(number.starts_with('-') ? 1 : 0); }

/// Such as 933 or 2.218, but not 2218, 0.218 or 2.21.
bool could_be_grouped(std::string_view digits) {
  const std::size_t point = digits.find('.');
  if (std::min(point, digits.size()) > 3 || digits.find_first_not_of("0123456789.") != std::string_view::npos)
    return false;
  return point == std::string_view::npos || (point != 0 && digits[0] != '0' && digits.size() == point + 4);
}

/// Where semicolons separate cells, 933;2.218 is how a spreadsheet writes 933 and 2218.
void refuse_thousands_points(std::string_view text, std::size_t first_line) {
  std::string example;
  std::size_t its_line = 0;
  bool has_whole = false;
  bool is_uneven = false;  // No printf that keeps three decimals of one number would drop them from another.
  for (std::size_t line = 1; !text.empty(); ++line) {
    const std::string_view each = support::take_line(text);
    if (line < first_line) continue;
    if (line == first_line && each.find(';') == std::string_view::npos) return;
    for (const std::string& cell : split_cells(each, ';')) {
      if (!parse_number(cell)) continue;
      const std::string_view digits = unsigned_part(cell);
      if (!could_be_grouped(digits)) return;
      const bool whole = digits.find('.') == std::string_view::npos;
      has_whole = has_whole || whole;
      is_uneven = is_uneven || (whole ? digits.size() == 3 : digits.ends_with('0'));
      if (whole || its_line != 0) continue;
      example = cell;
      its_line = line;
    }
  }
  if (its_line == 0 || !has_whole || !is_uneven) return;
  throw BadInput(
      fmt::format("line {} has {}, whose point could be a thousands separator. Write no such separators, or put commas "
                  "between cells.",
                  its_line, support::excerpt(example)));
}

}  // namespace

Row::Row(std::string_view text, std::size_t line_number) : line(line_number) {
  // One bar ends a label, as in Docker's logs. Several separate cells.
  const std::size_t bar = text.find('|');
  const bool bar_ends_label =
      bar != std::string_view::npos && bar == text.rfind('|') && !parse_number(support::trimmed(text.substr(0, bar)));
  const std::size_t label_end = text.find_last_of(bar_ends_label ? ":=|" : ":=");
  labelled = label_end != std::string_view::npos;
  label = text.substr(0, label_end + 1);
  text = support::trimmed(text.substr(label_end + 1));
  if (text.starts_with('(') && text.ends_with(')') && support::contains(text, ","))
    text = text.substr(1, text.size() - 2);
  const std::size_t first = text.find_first_not_of(" \t,;|");
  if (first == std::string_view::npos) return;
  text = text.substr(first, text.find_last_not_of(" \t,;|") - first + 1);

  // Commas separate cells only where little else does. Beside other separators they are part of a number.
  const auto commas = std::ranges::count(text, ',');
  const bool by_commas =
      commas > 0 && text.find_first_of(";|") == std::string_view::npos && commas > 2 * bare_gaps(text);
  const char separator = by_commas                                  ? ','
                         : text.find(';') != std::string_view::npos ? ';'
                         : text.find('|') != std::string_view::npos ? '|'
                                                                    : ' ';
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = cell_end(text, start, separator);
    if (end > start || separator != ' ') add(support::trimmed(text.substr(start, end - start)), separator);
    start = end + 1;
  }
}

void Row::add(std::string_view cell, char separator) {
  if (separator == ' ' && cell.ends_with(',')) cell.remove_suffix(1);
  if (cell.size() >= 2 && among(cell.front(), "\"'") && cell.back() == cell.front()) {
    cell = support::trimmed(cell.substr(1, cell.size() - 2));
  }
  if (const auto number = parse_number(cell)) {
    numbers.push_back(*number);
    ++last_run;
    return;
  }
  starts_with_word = starts_with_word || (numbers.empty() && words.empty());
  words.push_back(cell);
  last_run = 0;
}

bool looks_numeric(std::string_view word) {
  const bool is_gap = is_one_of(word, "...", "…", "NA", "N/A", "#N/A", "None", "null");
  return is_gap || (word.find(',') != std::string_view::npos &&
                    word.find_first_not_of("0123456789+-.,eE") == std::string_view::npos);
}

Array parse_table(std::string_view text, const ExpectedShape& expected) {
  std::vector<Row> rows = rows_of_numbers(text);
  if (rows.empty()) throw BadInput("it has no rows of numbers.");
  const std::size_t first_line = rows.front().line;
  drop_shape_line(rows);
  sort_by_labels(rows);
  apply_index_labels(rows, expected);
  refuse_thousands_points(text, first_line);

  std::vector<Number> numbers;
  for (const Row& row : rows) {
    if (row.numbers.size() != rows[0].numbers.size()) {
      throw BadInput(fmt::format("line {} has {} numbers, but line {} has {}; every row needs as many.", row.line,
                                 row.numbers.size(), rows[0].line, rows[0].numbers.size()));
    }
    numbers.insert(numbers.end(), row.numbers.begin(), row.numbers.end());
  }
  if (rows[0].numbers.size() == 3 && rows.size() == expected.rows * expected.cols) {
    if (auto matrix = from_coordinates(numbers, expected)) return *matrix;
  }
  return to_array({rows.size(), rows[0].numbers.size()}, numbers);
}

}  // namespace lw::arrays::detail
