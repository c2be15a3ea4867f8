#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include <lanewise/debug/diagnose/diagnose.hpp>
#include <lanewise/reference/images.hpp>
#include <lanewise/support/text.hpp>

namespace lw::debug::diagnose {
namespace {

/// For each actual element, the expected one that it holds.
using Sources = std::vector<std::size_t>;

constexpr std::size_t most_tries = 20'000'000;

/// "3, 8–15".
std::string ranges_text(const std::vector<int>& numbers) { return support::as_ranges(numbers, "–").text; }

class Search {
 public:
  Search(const UserNumbers& numbers, const Judge& judge)
      : numbers_(&numbers),
        judge_(&judge),
        rows_(numbers.actual.rows),
        cols_(numbers.actual.cols),
        size_(numbers.actual.values.size()),
        written_(size_, true) {
    missing_ = set_aside("Rows", rows_, cols_, [&](std::size_t line, std::size_t i) { return line * cols_ + i; });
    missing_ += set_aside("Columns", cols_, rows_, [&](std::size_t line, std::size_t i) { return i * cols_ + line; });
  }

  std::optional<Finding> run(std::size_t wrong) {
    if (std::ranges::count(written_, true) == 0)
      return finding(FindingKind::wrong_result, "Every element is zero: D was never written, or an input is zero.");
    if (!missing_.empty() && fits(by([](std::size_t i) { return i; })))
      return finding(FindingKind::wrong_result,
                     "The rest is right. Check the guards and bounds of the store." + missing_);
    // Each rearrangement below moves a good part of a line, at the least.
    if (wrong < 2 || 4 * wrong < std::min(rows_, cols_)) return std::nullopt;
    // With few distinct values, some rearrangement fits by chance.
    constexpr std::size_t least_distinct = 4;
    std::set<std::uint64_t> distinct;
    for (std::size_t i = 0; i < size_ && distinct.size() < least_distinct; ++i) {
      distinct.insert(std::bit_cast<std::uint64_t>(numbers_->actual.values[i]));
    }
    if (distinct.size() < least_distinct) return std::nullopt;
    for (const auto attempt :
         {&Search::transposed, &Search::fragment_order, &Search::index_bits, &Search::whole_lines}) {
      if (const auto message = (this->*attempt)()) return finding(FindingKind::lane_mapping, *message + missing_);
    }
    return std::nullopt;
  }

 private:
  static Finding finding(FindingKind kind, std::string message) {
    return {.kind = kind, .operand = "d", .message = std::move(message)};
  }

  /// Sets aside the lines that are all zero but should not be, and says which they are.
  template <class Index>
  std::string set_aside(const char* what, std::size_t lines, std::size_t length, Index index) {
    std::vector<int> missing;
    for (std::size_t line = 0; line < lines; ++line) {
      bool zero = true;
      bool wrong = false;
      for (std::size_t i = 0; i < length; ++i) {
        zero = zero && numbers_->actual.values[index(line, i)] == 0;
        wrong = wrong || !judge_->holds(index(line, i), index(line, i));
      }
      if (!zero || !wrong) continue;
      missing.push_back(static_cast<int>(line));
      for (std::size_t i = 0; i < length; ++i) written_[index(line, i)] = false;
    }
    return missing.empty() ? "" : fmt::format(" {} {} are zero.", what, ranges_text(missing));
  }

  template <class Source>
  [[nodiscard]] Sources by(Source source) const {
    Sources sources(size_);
    for (std::size_t i = 0; i < size_; ++i) sources[i] = source(i);
    return sources;
  }

  [[nodiscard]] bool holds(std::size_t at, std::size_t from) const { return !written_[at] || judge_->holds(at, from); }

  [[nodiscard]] bool fits(const Sources& sources) const {
    for (std::size_t i = 0; i < size_; ++i) {
      if (!holds(i, sources[i])) return false;
    }
    return true;
  }

  std::optional<std::string> transposed() {
    if (!fits(by([&](std::size_t i) { return i % rows_ * cols_ + i / rows_; }))) return std::nullopt;
    return "D is transposed: it was stored column by column. Swap the row and column in the store's index.";
  }

  std::optional<std::string> fragment_order() {
    if (!numbers_->layout) return std::nullopt;
    const Layout& layout = *numbers_->layout;
    const reference::ImageOrder order = reference::ImageOrder::of(layout);
    const std::size_t per_matrix = numbers_->form ? size_ / matrices(*numbers_->form) : 0;
    Sources by_lane(size_);
    Sources by_register(size_);
    Sources inverse(size_);
    layout.each([&](Place place, Coord at) {
      const std::size_t element = at.matrix * per_matrix + at.row * cols_ + at.col;
      by_lane[order.index(place)] = by_register[order.within_lane(place) * order.lanes + place.lane] = element;
      inverse[element] = order.index(place);
    });
    const std::string fix = " Store each value at its row and column, which `lanewise layout` prints.";
    if (fits(by_lane)) return "D is in fragment order: each lane stored its values side by side." + fix;
    if (fits(by_register)) return "D is in fragment order: the lanes stored each register side by side." + fix;
    if (fits(inverse)) return "The lanes hold D in memory order, not in the fragment's order." + fix;
    return std::nullopt;
  }

  /// Each bit of the actual index adds a fixed offset, by XOR, to the expected index. Layouts are such maps, so
  /// confusing two of them gives another.
  std::optional<std::string> index_bits() {
    if (!std::has_single_bit(size_) || !std::has_single_bit(cols_) || !holds(0, 0)) return std::nullopt;
    Sources simplest_first = by([](std::size_t i) { return i; });
    std::ranges::stable_sort(simplest_first, {},
                             [](std::size_t offset) { return offset == 0 ? 64 : std::popcount(offset); });
    Sources sources(size_);
    if (!extend(sources, 1, simplest_first)) return std::nullopt;
    std::vector<std::string> moves;
    for (std::size_t bit = 1; bit < size_; bit *= 2) {
      if (sources[bit] != bit && written_[bit])
        moves.push_back(fmt::format("{} stands for {}", bits_text(bit), bits_text(sources[bit])));
    }
    return fmt::format(
        "The values are right, but their index bits are not: {}. {} Check the strides and the lane arithmetic of the "
        "loads and the store.",
        fmt::join(moves, "; "), first_wrong_row(sources));
  }

  /// Fills `sources` from `known` on, trying each offset for that bit.
  bool extend(Sources& sources, std::size_t known, const Sources& offsets) {
    if (known == size_) return true;
    const auto works = [&](std::size_t offset) {
      for (std::size_t i = 0; i < known; ++i) {
        sources[known + i] = sources[i] ^ offset;
        --budget_;
        if (budget_ < 0 || !holds(known + i, sources[known + i])) return false;
      }
      return extend(sources, 2 * known, offsets);
    };
    return works(known) || std::ranges::any_of(offsets, [&](std::size_t offset) {
             return budget_ >= 0 && offset != known && works(offset);
           });
  }

  [[nodiscard]] std::string bits_text(std::size_t offset) const {
    std::vector<std::string> names;
    for (std::size_t bit = 1; bit <= offset; bit *= 2) {
      if ((offset & bit) == 0) continue;
      names.push_back(bit < cols_ ? fmt::format("column bit {}", std::countr_zero(bit))
                                  : fmt::format("row bit {}", std::countr_zero(bit / cols_)));
    }
    return names.empty() ? "nothing" : fmt::format("{}", fmt::join(names, " and "));
  }

  [[nodiscard]] std::string first_wrong_row(const Sources& sources) const {
    constexpr std::size_t most_runs = 3;
    std::size_t row = 0;
    for (std::size_t i = size_; i-- > 0;) row = sources[i] != i && written_[i] ? i / cols_ : row;
    std::vector<std::string> runs;
    const std::size_t end = (row + 1) * cols_;
    std::size_t first = row * cols_;
    for (std::size_t last = first; first < end && runs.size() < most_runs; first = ++last) {
      while (last + 1 < end && sources[last + 1] == sources[last] + 1 && sources[last + 1] % cols_ != 0) ++last;
      std::vector<int> columns(last - first + 1);
      std::iota(columns.begin(), columns.end(), sources[first] % cols_);
      runs.push_back(fmt::format("D[{}][{}]", sources[first] / cols_, ranges_text(columns)));
    }
    return fmt::format("So row {} holds {}{}.", row, fmt::join(runs, ", then "), first < end ? ", and so on" : "");
  }

  [[nodiscard]] bool same_line(bool of_rows, std::size_t line, std::size_t from) const {
    const std::size_t across = of_rows ? cols_ : 1;
    const std::size_t along = of_rows ? 1 : cols_;
    for (std::size_t i = 0; i < (of_rows ? cols_ : rows_); ++i) {
      if (!holds(line * across + i * along, from * across + i * along)) return false;
    }
    return true;
  }

  /// Whole rows, or whole columns, in another order. It needs no power of two.
  std::optional<std::string> whole_lines() {
    for (const bool of_rows : {true, false}) {
      const std::size_t lines = of_rows ? rows_ : cols_;
      const std::size_t length = size_ / lines;
      std::vector<std::string> moves;
      std::size_t line = 0;
      std::size_t tries = 0;  // Very many short lines would otherwise take quadratic time.
      for (; line < lines && length >= 4 && tries <= size_ + most_tries; ++line) {
        std::size_t step = 0;
        while (step < lines && !same_line(of_rows, line, (line + step) % lines)) ++step;
        tries += step;
        if (step == lines) break;
        if (step != 0 && moves.size() < 4) moves.push_back(fmt::format("{} holds {}", line, (line + step) % lines));
      }
      if (line == lines)
        return fmt::format("Whole {} are misplaced: {}. Check their stride.", of_rows ? "rows" : "columns",
                           fmt::join(moves, ", "));
    }
    return std::nullopt;
  }

  const UserNumbers* numbers_;
  const Judge* judge_;
  std::size_t rows_;
  std::size_t cols_;
  std::size_t size_;
  std::vector<bool> written_;
  std::string missing_;
  std::ptrdiff_t budget_ = most_tries;  ///< Comparisons, since repeated values can make the search branch widely.
};

}  // namespace

std::optional<Finding> find_misplacement(const UserNumbers& numbers, const Judge& judge, std::size_t wrong) {
  return Search(numbers, judge).run(wrong);
}

}  // namespace lw::debug::diagnose
