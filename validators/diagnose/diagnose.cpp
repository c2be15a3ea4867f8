#include <lanewise/validators/diagnose/diagnose.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include <lanewise/validators/diagnose/explanation.hpp>

namespace lw::validators::diagnose {
namespace {

using formats::Finding;
using formats::FindingKind;

struct Precision {
  const char* name;
  double relative;
};

/// A few units in the last place of each type that may have been on the way. The finest comes first, so that a small
/// fault is never taken for coarse rounding while a cause reproduces it exactly.
std::vector<Precision> precisions(const Numbers& numbers) {
  if (numbers.form && !is_float(numbers.form->d)) return {{"integers", 0}};
  std::vector<Precision> all{{"f32", 0x1p-19}, {"f16", 0x1p-9}, {"bf16", 0x1p-6}};
  if (numbers.form && is_one_of(numbers.form->a, Type::f16, Type::tf32)) all.pop_back();
  return all;
}

/// The corner of both matrices that holds the first wrong element.
formats::Comparison picture(const Numbers& numbers, const std::vector<std::size_t>& wrong) {
  constexpr int most_rows = 8;
  constexpr int most_cols = 8;
  const Matrix& actual = numbers.actual;
  const int top = static_cast<int>(wrong.front()) / actual.cols / most_rows * most_rows;
  const int left = static_cast<int>(wrong.front()) % actual.cols / most_cols * most_cols;
  formats::Comparison comparison{.title = "D"};
  for (int row = top; row < std::min(top + most_rows, actual.rows); ++row) {
    comparison.row_names.push_back(std::to_string(row));
    for (int col = left; col < std::min(left + most_cols, actual.cols); ++col) {
      if (row == top) comparison.column_names.push_back(std::to_string(col));
      comparison.got.push_back(fmt::format("{:.4g}", actual(row, col)));
      comparison.expected.push_back(fmt::format("{:.4g}", numbers.expected(row, col)));
      comparison.wrong.push_back(std::ranges::binary_search(wrong, actual.index(row, col)));
    }
  }
  return comparison;
}

std::vector<std::size_t> wrong_elements(const Numbers& numbers, const Judge& judge) {
  std::vector<std::size_t> wrong;
  for (std::size_t i = 0; i < numbers.actual.values.size(); ++i) {
    if (!judge.holds(i, i)) wrong.push_back(i);
  }
  return wrong;
}

}  // namespace

std::vector<Finding> explain(const Numbers& numbers) {
  const std::vector<Explanation> explanations = value_explanations(numbers);
  std::vector<std::size_t> wrong;
  std::optional<Finding> found;
  for (const Precision& precision : precisions(numbers)) {
    const Judge judge(numbers, precision.relative);
    const bool finest = wrong.empty();
    wrong = wrong_elements(numbers, judge);
    if (wrong.empty() && finest) return {};
    if (wrong.empty()) {
      return {
          {.kind = FindingKind::rounding,
           .message = fmt::format("The numbers differ by no more than ordinary rounding to {} does.", precision.name)}};
    }
    const auto cause = std::ranges::find_if(explanations, [&](const Explanation& e) { return judge.reproduces(e); });
    found = cause == explanations.end()
                ? find_misplacement(numbers, judge)
                : Finding{.kind = cause->kind, .operand = cause->operand, .message = cause->message};
    if (found) break;
  }
  Finding finding = found.value_or(
      Finding{.message = fmt::format("Found no explanation that reproduces these numbers; {} of {} are wrong. {}",
                                     wrong.size(), numbers.actual.values.size(),
                                     numbers.a ? "`lanewise check` can look inside the kernel."
                                               : "With --a and --b, more can be tried.")});
  if (finding.kind != FindingKind::rounding) finding.comparison = picture(numbers, wrong);
  return {finding};
}

}  // namespace lw::validators::diagnose
