#include <lanewise/debug/judge/strides.hpp>

#include <algorithm>
#include <map>
#include <numeric>

namespace lw::debug::detail {
namespace {

// A faulty kernel hides the strides of one matrix, so many are proposed, and the one that most terms follow is taken.

using Numbers = std::vector<std::int64_t>;

constexpr std::size_t terms_tried = 24;
constexpr std::size_t most_words_tried = 8;

Numbers offsets_in(const Dot& dot, int operand) {
  Numbers offsets;
  for (const Dot::Pair& term : dot.terms) offsets.push_back(term[operand]);
  std::ranges::sort(offsets);
  offsets.erase(std::ranges::unique(offsets).begin(), offsets.end());
  return offsets;
}

/// The usual step between sorted numbers, of those that are longer than 1.
std::int64_t usual_step(Numbers numbers) {
  std::ranges::sort(numbers);
  Numbers steps;
  for (std::size_t i = 1; i < numbers.size(); ++i) {
    if (numbers[i] > numbers[i - 1] + 1) steps.push_back(numbers[i] - numbers[i - 1]);
  }
  return commonest(steps);
}

Numbers distinct_from(std::int64_t least, const Numbers& numbers) {
  Numbers kept;
  for (const std::int64_t one : numbers) {
    if (one >= least && std::ranges::count(kept, one) == 0) kept.push_back(one);
  }
  return kept;
}

/// A few terms of each dot, spread over all of k.
std::vector<Dot> thinned(std::span<const Dot> dots) {
  std::vector<Dot> thin;
  for (const Dot& dot : dots) {
    Dot& kept = thin.emplace_back(Dot{dot.place, {}, dot.least});
    const std::size_t step = (dot.terms.size() / terms_tried) | 1;
    for (std::size_t i = thin.size() % step; i < dot.terms.size(); i += step) kept.terms.push_back(dot.terms[i]);
  }
  return thin;
}

/// The first result, the last of its row, and the first of the next row, as far as there are such.
std::vector<Dot> head_of(Dots& all) {
  std::vector<Dot> head;
  for (std::int64_t number = 0; number < std::min<std::int64_t>(2, all.size()); ++number) {
    if (auto dot = all[number]) head.push_back(std::move(*dot));
  }
  if (head.size() < 2) return head;
  const int fixed = head[0].least[0] == head[1].least[0] ? 0 : 1;
  std::int64_t low = 1;
  std::int64_t high = all.size();
  while (high - low > 1) {
    const std::int64_t middle = std::min(2 * low, std::midpoint(low, high));
    const auto dot = all[middle];
    const bool is_in_row = dot && dot->least[fixed] == head[0].least[fixed] &&
                           dot->least[1 - fixed] - head[0].least[1 - fixed] ==
                               (dot->place - head[0].place) * (head[1].least[1 - fixed] - head[0].least[1 - fixed]);
    (is_in_row ? low : high) = middle;
  }
  for (const std::int64_t number : {low, high}) {
    if (auto dot = number < all.size() ? all[number] : std::nullopt) head.push_back(std::move(*dot));
  }
  return head;
}

class Search {
 public:
  Search(const Dots& all, std::span<const Dot> head, std::span<const Dot> sample, Dot::Pair sizes, Numbers words)
      : sizes_(sizes), first_(all.runs().front()[0]) {
    Numbers depths;
    for (const Dot& dot : sample.first(std::min<std::size_t>(sample.size(), 8)))
      depths.push_back(std::ssize(offsets_in(dot, 0)));
    depth_ = commonest(depths);
    std::erase_if(words, [&](std::int64_t word) { return word > std::max(sizes[0], sizes[1]); });
    words.resize(std::min(words.size(), most_words_tried));
    Numbers starts;
    for (const Dot::Pair& run : all.runs()) starts.push_back(run[0]);
    if (head.size() > 3) result_lds_.push_back(head[3].place - head[0].place);
    result_lds_.insert(result_lds_.end(), {usual_step(starts), all.runs().back()[1] + 1 - first_});
    for (const int operand : {0, 1}) {
      Numbers& lds = lds_[operand];
      const Numbers offsets = offsets_in(sample.front(), operand);
      lds.push_back(usual_step(offsets));
      for (const Dot& dot : head) lds.push_back(dot.least[operand] - head[0].least[operand]);
      Numbers leasts;
      std::map<std::int64_t, std::int64_t> first_places;
      std::int64_t between_lines = 0;
      std::int64_t between_rows = 0;
      for (const Dot& dot : sample) {
        leasts.push_back(dot.least[operand]);
        between_lines = std::gcd(between_lines, leasts.back() - leasts[0]);
        between_rows =
            std::gcd(between_rows, dot.place - first_places.try_emplace(leasts.back(), dot.place).first->second);
      }
      least_[operand] = std::ranges::min(leasts);
      lds.insert(lds.end(), {between_lines, depth_, offsets.back() + 1 - offsets.front(), sizes[operand] / depth_});
      result_lds_.insert(result_lds_.end(), {between_rows, lds[0], sizes[operand] / depth_});
      lds.insert(lds.end(), words.begin(), words.end());
    }
    result_lds_.insert(result_lds_.end(), words.begin(), words.end());
    result_lds_ = distinct_from(1, result_lds_);
  }

  /// The operands must have room for the results up to the place `last`.
  [[nodiscard]] std::optional<Strides> best(std::span<const Dot> dots, std::int64_t last) const {
    std::optional<Strides> found;
    double most = -1;
    for (const bool from_zero : {false, true}) {
      for (const std::int64_t ld : result_lds_) {
        for (const int row_operand : {0, 1}) {
          Strides tried{.row_operand = row_operand, .start = from_zero ? 0 : first_, .ld = ld};
          if (!choose(tried, 0, from_zero, dots, last) || !choose(tried, 1, from_zero, dots, last)) continue;
          const Agreement agreed = agreement(tried, dots);
          if (agreed.whole == 1) return tried;
          const double score = agreed.whole + (agreed.lines[0] + agreed.lines[1] + agreed.pairs) / 4;
          if (score > most) std::tie(most, found) = std::pair(score, tried);
        }
      }
    }
    return found;
  }

 private:
  /// Gives an operand the strides that put most of its factors on the right line. False if none fit its buffer.
  bool choose(Strides& strides, int operand, bool from_zero, std::span<const Dot> dots, std::int64_t last) const {
    Numbers needed;
    for (const Dot& dot : dots) needed.push_back(strides.place_of(dot.place).lines[operand]);
    const std::int64_t lines = std::max(std::ranges::max(needed), strides.place_of(last).lines[operand]) + 1;
    Numbers lds = lds_[operand];
    lds.insert(lds.end(), {strides.ld, lines});
    std::ptrdiff_t most = -1;
    for (const std::int64_t ld : distinct_from(2, lds)) {
      for (const bool is_k_contiguous : {true, false}) {
        const OperandStrides tried{from_zero ? 0 : least_[operand], ld, is_k_contiguous};
        const auto [outer, inner] = is_k_contiguous ? Dot::Pair{lines, depth_} : Dot::Pair{depth_, lines};
        if (ld < inner || tried.start + (outer - 1) * ld + inner > sizes_[operand]) continue;
        std::ptrdiff_t right = 0;
        for (std::size_t i = 0; i < dots.size(); ++i) {
          for (const Dot::Pair& term : dots[i].terms) right += tried.place_of(term[operand], 0)[0] == needed[i] ? 1 : 0;
        }
        if (right > most) std::tie(most, strides.operands[operand]) = std::pair(right, tried);
      }
    }
    return most >= 0;
  }

  Dot::Pair sizes_;
  std::int64_t first_;
  std::int64_t depth_ = 1;
  Dot::Pair least_{};
  std::array<Numbers, 2> lds_;
  Numbers result_lds_;
};

/// Takes the first result that departs from `strides` for the start of a second batch.
std::optional<Strides> with_batches(Dots& all, Strides strides, std::int64_t depth) {
  std::int64_t low = 0;
  std::int64_t high = all.size();
  while (high - low > 1) {
    const std::int64_t middle = std::midpoint(low, high);
    const auto dot = all[middle];
    const Agreement agreed = dot ? agreement(strides, {&*dot, 1}) : Agreement{};
    (agreed.whole == 1 && agreed.depth <= depth ? low : high) = middle;
  }
  const auto first = high < all.size() ? all[high] : std::nullopt;
  if (!first) return std::nullopt;
  strides.batch_stride = first->place - strides.start;
  for (const int operand : {0, 1}) {
    strides.operands[operand].batch_stride = first->least[operand] - strides.operands[operand].start;
    if (strides.operands[operand].batch_stride < 0) return std::nullopt;
  }
  // A second batch that starts within the first one's rows or columns is a mistake in an index.
  const Strides::Place last = strides.place_of(all[low].value_or(*first).place);
  for (const int operand : {0, 1}) {
    const auto [line, k] = strides.operands[operand].place_of(first->least[operand], 0);
    if (k >= depth || line > last.lines[operand]) {
      if (operand != strides.row_operand || k >= depth || line != last.lines[operand] + 1) return strides;
    }
  }
  return std::nullopt;
}

}  // namespace

Dot::Pair OperandStrides::place_of(std::int64_t offset, std::int64_t batch) const {
  const std::int64_t within = offset - start - batch * batch_stride;
  if (within < 0) return {-1, -1};
  return is_k_contiguous ? Dot::Pair{within / ld, within % ld} : Dot::Pair{within % ld, within / ld};
}

Strides::Place Strides::place_of(std::int64_t offset) const {
  Place place{batch_stride == 0 ? 0 : (offset - start) / batch_stride};
  const std::int64_t within = offset - start - place.batch * batch_stride;
  place.lines[row_operand] = within / ld;
  place.lines[1 - row_operand] = within % ld;
  return place;
}

Agreement agreement(const Strides& strides, std::span<const Dot> dots) {
  Agreement found;
  double count = 0;
  for (const Dot& dot : dots) {
    const auto [batch, lines] = strides.place_of(dot.place);
    const Dot::Pair own{strides.operands[0].place_of(dot.least[0], batch)[0],
                        strides.operands[1].place_of(dot.least[1], batch)[0]};
    for (const Dot::Pair& term : dot.terms) {
      const auto [x_line, x_k] = strides.operands[0].place_of(term[0], batch);
      const auto [y_line, y_k] = strides.operands[1].place_of(term[1], batch);
      ++count;
      found.lines[0] += x_line == lines[0] ? 1 : 0;
      found.lines[1] += y_line == lines[1] ? 1 : 0;
      if (x_line == lines[0]) found.reaches[0] = std::max(found.reaches[0], x_k + 1);
      if (y_line == lines[1]) found.reaches[1] = std::max(found.reaches[1], y_k + 1);
      found.pairs += x_k == y_k && own == Dot::Pair{x_line, y_line} ? 1 : 0;
      if (x_k != y_k || lines != Dot::Pair{x_line, y_line}) continue;
      ++found.whole;
      found.depth = std::max(found.depth, x_k + 1);
    }
  }
  for (double* share : {&found.whole, found.lines.data(), &found.lines[1], &found.pairs})
    *share /= std::max(count, 1.0);
  return found;
}

std::optional<Strides> best_strides(Dots& all, std::span<const Dot> sample, Dot::Pair sizes,
                                    std::span<const std::int64_t> words) {
  const std::vector<Dot> head = head_of(all);
  const std::vector<Dot> thin = thinned(sample);
  const Search search(all, head, sample, sizes, {words.begin(), words.end()});
  const std::optional<Strides> single = search.best(thin, all.runs().back()[1]);
  const double agreed = single ? agreement(*single, thin).whole : 0;
  const std::optional<Strides> first =
      agreed == 1 || head.empty() ? std::nullopt : search.best(thinned(head), head.back().place);
  if (!first || agreement(*first, head).whole < 1) return single;
  const std::optional<Strides> batched = with_batches(all, *first, agreement(*first, head).depth);
  return batched && agreement(*batched, thin).whole > agreed ? batched : single;
}

std::int64_t commonest(std::vector<std::int64_t> values) {
  std::ranges::sort(values);
  std::pair<std::ptrdiff_t, std::int64_t> best;
  for (auto at = values.begin(); at != values.end();) {
    const auto end = std::upper_bound(at, values.end(), *at);
    if (end - at > best.first) best = {end - at, *at};
    at = end;
  }
  return best.second;
}

}  // namespace lw::debug::detail
