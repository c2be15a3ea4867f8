// Which way a matrix was printed, and the way with brackets.
#include <fmt/core.h>
#include <algorithm>
#include <cctype>
#include <exception>
#include <utility>

#include <lanewise/arrays/cells.hpp>
#include <lanewise/arrays/indexed.hpp>
#include <lanewise/arrays/lane_dump.hpp>
#include <lanewise/arrays/number_text.hpp>
#include <lanewise/arrays/table.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/text.hpp>

namespace lw::arrays {
namespace {

using detail::among;
using detail::looks_numeric;
using detail::Number;
using detail::parse_number;
using detail::refuse_token;
using detail::Row;

void blank(std::string& text, std::size_t from, std::size_t to) {
  for (std::size_t i = from; i < std::min(to, text.size()); ++i) text[i] = text[i] == '\n' ? '\n' : ' ';
}

std::size_t line_at(std::string_view text, std::size_t at) { return 1 + std::ranges::count(text.substr(0, at), '\n'); }

void blank_comments(std::string& text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '/' && text[i] != '#') continue;
    const std::string_view rest = std::string_view(text).substr(i);
    if (rest.starts_with("//") || (rest.starts_with('#') && !detail::starts_with_error_value(rest))) {
      blank(text, i, text.find('\n', i));
    } else if (rest.starts_with("/*")) {
      const std::size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos)
        throw BadInput(fmt::format("line {} opens a /* comment that is never closed.", line_at(text, i)));
      blank(text, i, i + end + 2);
    }
  }
}

/// Reads nested lists, as numpy, PyTorch, JSON, MATLAB and C initialisers have them. Line ends mean nothing there.
class Lists {
 public:
  explicit Lists(std::string text) : text_(std::move(text)) {}

  /// Nothing if the text has no such list. Several lists of one shape are stacked.
  std::optional<Array> parse() {
    std::vector<Axes> lists;
    bool follows_text = false;  // On its own line.
    while (at_ < text_.size()) {
      const std::size_t start = at_;
      if (among(text_[at_], "[{") && opens_data(follows_text)) {
        lists.push_back(list(0));
        require_alike(lists);
        blank(text_, start, at_);
        follows_text = false;
      } else {
        const char c = text_[at_++];
        follows_text = c != '\n' && (follows_text || !among(c, " \t,;"));
      }
    }
    if (lists.empty()) return std::nullopt;
    std::size_t line = 0;
    std::size_t first_outside = 0;
    std::size_t outside = 0;
    for (std::string_view rest = text_; !rest.empty();) {
      const Row row(support::take_line(rest), ++line);
      if (std::ranges::count(row.words, "...") != 0 && row.words.size() == 1) refuse_token(line, "...");
      if (row.numbers.empty() || !row.words.empty() || row.labelled) continue;
      if (outside == 0) first_outside = line;
      outside += row.numbers.size();
    }
    // The brackets then belong to a log around a table.
    if (outside > 4 * numbers_.size()) return std::nullopt;
    if (outside > 0) throw BadInput(fmt::format("line {} has numbers outside the brackets.", first_outside));
    return detail::to_array(lists.size() == 1 ? lists.front() : stacked(lists), numbers_);
  }

 private:
  [[nodiscard]] std::size_t line() const { return line_at(text_, at_); }

  [[nodiscard]] std::string_view token(std::size_t from) const {
    const std::string_view rest = std::string_view(text_).substr(std::min(from, text_.size()));
    return rest.substr(0, rest.find_first_of(" \t\n,;[]{}"));
  }

  /// False for the brackets of a subscript, of a title's "[16 x 8]", and of a shape such as torch.Size([16, 8]).
  [[nodiscard]] bool opens_data(bool follows_text) const {
    if (at_ > 0 && !among(text_[at_ - 1], " \t\n(=:,")) return false;
    if (const std::size_t first = first_token(); !parse_number(token(first))) return starts_damaged_row(first);
    const std::string_view rest = std::string_view(text_).substr(at_ + 1);
    const std::size_t end = rest.find_first_of("[]{}");
    if (end == std::string_view::npos || among(rest[end], "[{")) return true;
    const Row inside(rest.substr(0, end), 0);
    // A log's line may start so: "[0] done", or "[12.5 s] done".
    const std::string_view after = support::trimmed(rest.substr(end + 1, 8));
    const bool tags_a_line = inside.numbers.size() == 1 && !rest.substr(end + 1).starts_with('\n') && !after.empty() &&
                             (std::isalpha(static_cast<unsigned char>(after[0])) != 0 || after[0] == ':');
    const bool is_prose = !follows_text && !support::contains(rest.substr(0, end), ";") &&
                          inside.words.size() > inside.numbers.size() &&
                          !std::ranges::any_of(inside.words, looks_numeric);
    if (is_prose || rest.substr(end + 1).starts_with('<')) return false;  // pandas' footer, or mpirun's tag.
    if (!follows_text) return !tags_a_line;
    return inside.numbers.size() + inside.words.size() > 3 || rest.substr(0, end).find(';') != std::string_view::npos;
  }

  /// Such as [null, 2], or ["n/a", 2, 3, 4], which must be refused and not passed over as a title.
  [[nodiscard]] bool starts_damaged_row(std::size_t first) const {
    const std::string_view rest = std::string_view(text_).substr(first);
    const Row inside(rest.substr(0, rest.find_first_of("[]{}\n")), 0);
    return looks_numeric(token(first)) || (!inside.labelled && inside.words.size() == 1 && inside.numbers.size() >= 3);
  }

  /// Where the run of opening brackets at the cursor ends.
  [[nodiscard]] std::size_t first_token() const {
    std::size_t end = at_;
    for (int depth = 0; end < text_.size() && among(text_[end], " \t\n[{"); ++end) {
      if (among(text_[end], "[{")) require_shallow(depth++);
    }
    return end;
  }

  void require_shallow(int depth) const {
    if (depth < support::limits::bracket_depth) return;
    throw BadInput(fmt::format("line {} nests its brackets too deeply, past the limit of {}.", line(),
                               support::limits::bracket_depth));
  }

  void require_alike(const std::vector<Axes>& parts) const {
    if (parts.back() == parts.front()) return;
    throw BadInput(fmt::format("line {} ends {} after {}; every row needs as many numbers.", line(),
                               shape_text(parts.back()), shape_text(parts.front())));
  }

  static Axes stacked(const std::vector<Axes>& parts) {
    Axes shape{parts.size()};
    if (!parts.empty()) shape.insert(shape.end(), parts.front().begin(), parts.front().end());
    return shape;
  }

  Axes item(int depth) {
    if (among(text_[at_], "[{")) return list(depth + 1);
    const std::string_view text = token(at_);
    const auto number = parse_number(text);
    if (!number) refuse_token(line(), text);
    numbers_.push_back(*number);
    at_ += text.size();
    return {};
  }

  Axes list(int depth) {
    require_shallow(depth);
    std::vector<Axes> rows;  // MATLAB ends rows with semicolons.
    std::vector<Axes> items;
    for (++at_;;) {
      at_ = text_.find_first_not_of(" \t\n,", at_);
      if (at_ == std::string_view::npos) throw BadInput("a bracket is never closed; is the file cut short?");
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

Array parse_array_text(std::string_view bytes, const ExpectedShape& expected) {
  std::string text = support::plain_text(bytes);
  blank_comments(text);
  text = detail::with_hex_prefixes(std::move(text));
  // A lane's "d[2] = 1.5" is indexed too, but only within that lane.
  std::optional<Array> indexed;
  std::exception_ptr refusal;
  try {
    indexed = detail::parse_indexed(text, expected.side);
  } catch (const BadInput&) {
    refusal = std::current_exception();
  }
  const std::size_t count = expected.rows * expected.cols;
  const bool is_whole = indexed && (expected.lanes == 0 || indexed->items.size() == count);
  if (!is_whole) detail::refuse_both_sides(text);
  if (!is_whole && expected.lanes > 0) {
    if (auto dump = parse_lane_dump(text, expected.lanes, static_cast<int>(count / expected.lanes))) return *dump;
  }
  if (refusal) std::rethrow_exception(refusal);
  if (indexed) return std::move(*indexed);
  std::optional<Array> nested = text.find('[') != std::string_view::npos || text.find('{') != std::string_view::npos
                                    ? Lists(text).parse()
                                    : std::nullopt;
  return nested ? std::move(*nested) : detail::parse_table(text, expected);
}

}  // namespace lw::arrays
