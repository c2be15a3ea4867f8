#include <lanewise/formats/shapes.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <sstream>
#include <string>

#include <lanewise/formats/files.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::formats {
namespace {

using Cells = std::vector<std::string>;
using Columns = std::array<std::size_t, 3>;
constexpr std::array<const char*, 3> column_names{"m", "n", "k"};

std::optional<int> whole_number(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < 0) return std::nullopt;
  return value;
}

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t\r");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t\r") - first + 1);
}

/// Lower-case cells, up to any comment. Double quotes protect separators. Runs of spaces count as one.
Cells split_cells(std::string_view line, char separator) {
  Cells cells(1);
  bool quoted = false;
  for (const char letter : line) {
    if (letter == '#' && !quoted && trimmed(cells.back()).empty()) break;
    if (letter == '"') {
      quoted = !quoted;
    } else if (letter == separator && !quoted) {
      cells.emplace_back();
    } else if (letter == '#' && !quoted && cells.back().ends_with(' ')) {
      break;
    } else {
      cells.back() += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
  }
  std::ranges::transform(cells, cells.begin(), trimmed);
  if (separator == ' ') std::erase(cells, "");
  return cells;
}

char separator_of(std::string_view line) {
  line = line.substr(0, line.find('#'));
  for (const char separator : {'|', '\t', ';', ','}) {
    if (line.find(separator) != std::string_view::npos) return separator;
  }
  return std::ranges::count(line, 'x') == 2 && line.find_first_not_of("0123456789x \r") == std::string_view::npos ? 'x'
                                                                                                                  : ' ';
}

/// A line with nothing in it, or the rule under a Markdown table's titles.
bool is_filler(const Cells& cells) {
  return std::ranges::all_of(cells,
                             [](const std::string& cell) { return cell.find_first_not_of("-:") == std::string::npos; });
}

Columns find_columns(const Cells& titles, const std::string& where) {
  Columns columns{};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i] = std::ranges::find(titles, column_names[i]) - titles.begin();
    if (columns[i] == titles.size()) {
      throw BadInput(
          fmt::format("{} has no column named {}; start with the titles m, n and k.", where, column_names[i]));
    }
  }
  return columns;
}

Shape read_shape(const Cells& cells, const Columns& columns, const std::string& where) {
  const auto extent = [&](std::size_t i) {
    const std::string cell = columns[i] < cells.size() ? cells[columns[i]] : "";
    if (const auto value = whole_number(cell)) return *value;
    throw BadInput(fmt::format("{} has '{:.40}' for {}, where a whole number belongs.", where, cell, column_names[i]));
  };
  return {extent(0), extent(1), extent(2)};
}

}  // namespace

std::vector<Shape> parse_shapes(std::string_view text, std::string_view origin) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::istringstream lines{std::string(text)};
  std::vector<Shape> shapes;
  std::optional<Columns> columns;
  char separator = ' ';
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::string where = fmt::format("{}, line {},", origin, ++number);
    if (!columns) separator = separator_of(line);
    const Cells cells = split_cells(line, separator);
    if (is_filler(cells)) continue;
    if (!columns && (cells.size() != column_names.size() || !whole_number(cells[0]))) {
      columns = find_columns(cells, where);
      continue;
    }
    columns = columns.value_or(Columns{0, 1, 2});
    shapes.push_back(read_shape(cells, *columns, where));
  }
  if (shapes.empty()) throw BadInput(fmt::format("{} holds no shapes; give a table with columns m, n and k.", origin));
  return shapes;
}

std::vector<Shape> read_shapes(const std::filesystem::path& path) {
  constexpr std::size_t size_limit = std::size_t{1} << 24;
  return parse_shapes(read_file(path, size_limit), path.string());
}

std::vector<int> parse_extents(std::string_view text, int count, std::string_view what) {
  const Cells cells = split_cells(text, 'x');
  std::vector<int> extents;
  for (const std::string& cell : cells) {
    if (const auto value = whole_number(cell)) extents.push_back(*value);
  }
  if (extents.size() != cells.size() || std::ssize(extents) != count) {
    throw BadInput(fmt::format("{} takes {} whole numbers joined by x, not '{}'.", what, count, text));
  }
  return extents;
}

}  // namespace lw::formats
