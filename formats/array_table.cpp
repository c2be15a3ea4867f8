#include <lanewise/formats/array_table.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/formats/cells.hpp>
#include <lanewise/formats/text.hpp>
#include <lanewise/ptx_atoms/basics.cuh>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::formats::detail {
namespace {

constexpr auto npos = std::string_view::npos;

/// How often white space alone separates two cells.
std::ptrdiff_t bare_gaps(std::string_view text) {
  std::ptrdiff_t gaps = 0;
  for (std::size_t i = text.find_first_of(" \t"); i != npos;) {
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
  while (!text.empty()) {
    const std::string_view each = take_line(text);
    Row row(each, ++line);
    if (rows.empty() && row.numbers.empty() && has_shuffled_titles(each)) {
      throw BadInput(fmt::format("line {} numbers its columns out of order; sort them, or remove that line.", line));
    }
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

std::string_view unsigned_part(std::string_view number) { return number.substr(number.starts_with('-') ? 1 : 0); }

/// Such as 933 or 2.218, but not 2218, 0.218 or 2.21.
bool could_be_grouped(std::string_view digits) {
  const std::size_t point = digits.find('.');
  if (std::min(point, digits.size()) > 3 || digits.find_first_not_of("0123456789.") != npos) return false;
  return point == npos || (point != 0 && digits[0] != '0' && digits.size() == point + 4);
}

/// Where semicolons separate cells, 933;2.218 is how a spreadsheet writes 933 and 2218.
void refuse_thousands_points(std::string_view text, std::size_t first_line) {
  std::string example;
  std::size_t its_line = 0;
  bool has_whole = false;
  bool is_uneven = false;  // No printf that keeps three decimals of one number would drop them from another.
  for (std::size_t line = 1; !text.empty(); ++line) {
    const std::string_view each = take_line(text);
    if (line < first_line) continue;
    if (line == first_line && each.find(';') == npos) return;
    for (const std::string& cell : split_cells(each, ';')) {
      if (!parse_number(cell)) continue;
      const std::string_view digits = unsigned_part(cell);
      if (!could_be_grouped(digits)) return;
      const bool whole = digits.find('.') == npos;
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
                  its_line, excerpt(example)));
}

}  // namespace

Row::Row(std::string_view text, std::size_t line_number) : line(line_number) {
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

void Row::add(std::string_view cell, char separator) {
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

bool looks_numeric(std::string_view word) {
  const bool is_gap = is_one_of(word, "...", "…", "NA", "N/A", "#N/A", "None", "null");
  return is_gap || (word.find(',') != npos && word.find_first_not_of("0123456789+-.,eE") == npos);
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
  refuse_thousands_points(text, rows.front().line);

  std::vector<Number> numbers;
  for (const Row& row : rows) {
    if (row.numbers.size() != rows[0].numbers.size()) {
      throw BadInput(fmt::format("line {} has {} numbers, but line {} has {}; every row needs as many.", row.line,
                                 row.numbers.size(), rows[0].line, rows[0].numbers.size()));
    }
    numbers.insert(numbers.end(), row.numbers.begin(), row.numbers.end());
  }
  return to_array({rows.size(), rows[0].numbers.size()}, numbers);
}

}  // namespace lw::formats::detail
