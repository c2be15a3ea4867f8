#include <lanewise/arrays/shapes.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <cctype>
#include <climits>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include <lanewise/arrays/cells.hpp>
#include <lanewise/arrays/number_text.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/text.hpp>

namespace lw::arrays {
namespace {

using detail::Cells;
using detail::separator_of;
using detail::split_cells;
using Columns = std::array<std::size_t, 3>;
constexpr std::array<const char*, 3> column_names{"m", "n", "k"};

/// Spreadsheets and numpy write 4096 as 4096.0 or 4.096e+03. But 1.000 is a thousand in much of the world.
std::optional<int> extent_in(std::string_view cell) {
  const auto number = detail::parse_number(cell);
  const bool is_decimal = cell.find_first_not_of("0123456789.e+") == std::string_view::npos;
  if (!number || !is_decimal || (cell.ends_with(".000") && cell.size() <= 7)) return std::nullopt;
  if (number->value > INT_MAX || number->value != std::floor(number->value)) return std::nullopt;
  return static_cast<int>(number->value);
}

bool names_extent(std::string_view title) { return std::ranges::count(column_names, title) != 0; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_as_number(std::string_view cell) {
  return !cell.empty() && is_digit(cell[cell.size() > 1 && cell[0] == '-' ? 1 : 0]);
}

std::size_t filled_size(const Cells& cells) {
  std::size_t size = cells.size();
  while (size > 0 && cells[size - 1].empty()) --size;
  return size;
}

/// Where a list's first bracket is: at the start, or after `shapes =`, `tensor(` and the like.
std::size_t list_start(std::string_view line) {
  const std::size_t bracket = line.find_first_of("[({");
  if (bracket == std::string_view::npos) return std::string_view::npos;
  const std::string_view before = support::trimmed(line.substr(0, bracket));
  const std::string_view after = line.substr(bracket + 1);
  const std::size_t first = after.find_first_not_of(" \t[({");
  const bool introduced = before.empty() || before.ends_with('=') || after.starts_with('[');
  return introduced && (first == std::string_view::npos || is_digit(after[first])) ? bracket : std::string_view::npos;
}

class Reader {
 public:
  Reader(std::string_view text, std::string_view origin) : rest_(text), origin_(origin) {}

  ShapeList read() && {
    while (!rest_.empty()) {
      const std::string_view from_here = rest_;
      const std::string_view line = support::take_line(rest_);
      ++line_;
      if (support::trimmed(line).starts_with('#') && !has_titles_) note_comment(support::trimmed(line).substr(1));
      if (detail::is_filler(line)) continue;
      if (read_header(line)) {
        has_titles_ = true;
        comment_.clear();
        continue;
      }
      if (const std::size_t start = list_start(line);
          start != std::string_view::npos && shapes_.empty() && width_ <= 3) {
        apply_comment(column_names.size());
        read_lists(from_here.substr(start));
        break;
      }
      if (!comment_.empty()) apply_comment_to(line);
      if (columns_ || starts_bare_table(line)) read_row(split_cells(line, separator_));
    }
    if (!shapes_.empty()) return {std::move(shapes_), std::move(ignored_)};
    if (title_ && !columns_) refuse_title();
    throw BadInput(fmt::format("{} holds no shapes; give a table with columns m, n and k.", origin_));
  }

 private:
  struct Title {
    std::size_t line = 0;
    char separator = ' ';
    Cells cells;
  };

  [[noreturn]] void refuse(std::string_view what) const {
    throw BadInput(fmt::format("{}, line {}, {}.", origin_, line_, what));
  }

  [[noreturn]] void refuse_title() {
    const Title title = title_.value_or(Title{line_});
    const auto is_missing = [&](const char* name) { return std::ranges::count(title.cells, name) == 0; };
    line_ = title.line;
    refuse(fmt::format("has no column named {}; start with the titles m, n and k",
                       *std::ranges::find_if(column_names, is_missing)));
  }

  /// False unless m, n and k are among them.
  bool take_titles(const Cells& titles) {
    Columns columns{};
    for (std::size_t i = 0; i < columns.size(); ++i) {
      columns[i] = std::ranges::find(titles, column_names[i]) - titles.begin();
      if (columns[i] == titles.size()) return false;
    }
    for (const std::string& title : titles) {
      if (names_extent(title) && std::ranges::count(titles, title) > 1)
        refuse(fmt::format("has two columns named {}; rename one", title));
      if (!names_extent(title) && !title.empty() && std::ranges::count(ignored_, title) == 0) ignored_.push_back(title);
    }
    columns_ = columns;
    width_ = filled_size(titles);
    return true;
  }

  /// Keeps the words of a comment that names m, n and k once each.
  void note_comment(std::string_view text) {
    std::string plain(text);
    const bool is_product = separator_of(text) == 'x';
    std::ranges::replace_if(
        plain,
        [&](unsigned char c) { return (std::isalnum(c) == 0 && c != '_') || (is_product && std::tolower(c) == 'x'); },
        ' ');
    Cells words = split_cells(support::trimmed(plain), ' ');
    std::erase(words, "x");
    if (std::ranges::all_of(column_names, [&](const char* name) { return std::ranges::count(words, name) == 1; }))
      comment_ = std::move(words);
  }

  /// The comment is a header if it has a word for each cell, as numpy.savetxt writes one, or if it has m, n and k
  /// side by side above three cells.
  void apply_comment(std::size_t cells) {
    Cells titles = std::exchange(comment_, {});
    if (titles.size() != cells && cells == column_names.size()) {
      titles.erase(titles.begin(), std::ranges::find_if(titles, names_extent));
      titles.resize(std::min(titles.size(), cells));
    }
    if (titles.size() == cells) take_titles(titles);
  }

  void apply_comment_to(std::string_view line) {
    const Cells cells = split_cells(line, separator_of(line));
    if (std::ranges::count_if(cells, starts_as_number) < std::ssize(column_names)) return;
    separator_ = separator_of(line);
    apply_comment(filled_size(cells));
  }

  /// A later header replaces an earlier one, as where two tables were joined.
  bool read_header(std::string_view line) {
    if (line.find_first_of("kK") == std::string_view::npos) return false;
    const char separator = separator_of(line);
    Cells titles = split_cells(line, separator);
    for (std::string& title : titles)
      std::erase_if(title, [](char c) { return std::string_view("'[](){}").find(c) != std::string_view::npos; });
    if (!take_titles(titles)) return false;
    separator_ = separator;
    return true;
  }

  /// False for a title. One that may name the columns, in some other order, cannot be passed over.
  bool starts_bare_table(std::string_view line) {
    separator_ = separator_of(line);
    Cells cells = split_cells(line, separator_);
    const auto numbers = std::ranges::count_if(cells, starts_as_number);
    if (numbers < 2 || (separator_ == ' ' && !starts_as_number(cells[0]) && numbers < 3)) {
      title_ = {line_, separator_, std::move(cells)};
      return false;
    }
    const std::size_t first = separator_ == '|' && cells[0].empty() ? 1 : 0;
    width_ = first + 3;
    const bool headed = title_ && title_->separator == separator_ && filled_size(title_->cells) == filled_size(cells) &&
                        (separator_ != ' ' || title_->line + 1 == line_);
    if (headed) refuse_title();
    if (filled_size(cells) != width_) {
      refuse(fmt::format("has {} cells; give just m, n and k, or start with a line of titles that names them",
                         filled_size(cells) - first));
    }
    columns_ = {first, first + 1, first + 2};
    return true;
  }

  void read_row(Cells cells) {
    // pandas prints each row's number, under no title.
    if (filled_size(cells) == width_ + 1 && separator_ == ' ' && support::whole_number(cells[0]) == std::ssize(shapes_))
      cells.erase(cells.begin());
    if (is_one_of<std::string_view>(cells[0], "total", "totals", "sum")) refuse("is a total, not a shape; remove it");
    const Columns columns = columns_.value_or(Columns{0, 1, 2});
    const auto extent = [&](std::size_t i) {
      const std::string cell = columns[i] < cells.size() ? cells[columns[i]] : "";
      if (const auto value = extent_in(cell)) return *value;
      refuse(fmt::format("has {} for {}, where a whole number without separators belongs", support::excerpt(cell),
                         column_names[i]));
    };
    shapes_.push_back({extent(0), extent(1), extent(2)});
    if (filled_size(cells) > width_ && starts_as_number(cells[std::ranges::max(columns) + 1])) {
      refuse(fmt::format("has {} cells, not {}; write numbers without thousands separators, and put names in quotes",
                         filled_size(cells), width_));
    }
  }

  /// Each innermost pair of brackets holds a shape. Words outside them, such as dtype=int32, are passed over.
  void read_lists(std::string_view text) {
    std::optional<Cells> inside;
    int depth = 0;
    while (!text.empty()) {
      const std::size_t size = text[0] == '#' ? text.find('\n') : text.find_first_of(" \t\n,;[](){}#");
      const std::string_view token = text.substr(0, std::max<std::size_t>(size, 1));
      text.remove_prefix(token.size());
      if (token == "\n") ++line_;
      if (token.find_first_of("[({") == 0) {
        if (inside && !inside->empty() && starts_as_number(inside->back()))
          refuse("has a number outside a shape's brackets");
        inside.emplace();
        ++depth;
      } else if (token.find_first_of("])}") == 0) {
        if (inside && !inside->empty()) read_group(std::move(*inside));
        inside.reset();
        --depth;
      } else if (token == "...") {
        refuse("has '...' where shapes were left out; print them all");
      } else if (size != 0 && token[0] != '#') {
        if (inside) inside->emplace_back(token);
        if (!inside && starts_as_number(token)) refuse("has a number outside a shape's brackets");
      }
    }
    if (depth > 0) refuse("ends before a bracket is closed; the file may be cut short");
  }

  void read_group(Cells cells) {
    if (cells.size() != 3) refuse(fmt::format("has {} items between brackets, where m, n and k belong", cells.size()));
    width_ = 3;
    read_row(std::move(cells));
  }

  std::string_view rest_;
  std::string_view origin_;
  std::size_t line_ = 0;
  std::optional<Title> title_;  ///< The last line that was passed over.
  std::optional<Columns> columns_;
  char separator_ = ' ';
  std::size_t width_ = 0;
  bool has_titles_ = false;  ///< Outside a comment.
  Cells comment_;
  Cells ignored_;
  std::vector<Shape> shapes_;
};

}  // namespace

ShapeList parse_shapes(std::string_view text, std::string_view origin) {
  std::string plain;
  try {
    plain = support::plain_text(text);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("cannot read shapes from {}: {} Save the table as CSV.", origin, error.what()));
  }
  return Reader(plain, origin).read();
}

ShapeList read_shapes(const std::filesystem::path& path) {
  return parse_shapes(support::read_file(path, support::limits::shape_list_bytes), path.string());
}

}  // namespace lw::arrays
