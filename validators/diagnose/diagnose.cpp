#include <lanewise/validators/diagnose/diagnose.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include <lanewise/validators/diagnose/explanation.hpp>

namespace lw::validators::diagnose {
namespace {

using formats::Finding;
using formats::FindingKind;

/// What summing in f32 in any order can do, where nothing says how long the sums are.
constexpr double long_sum_share = 0x1p-15;
/// Rounding spreads over all elements, so none is excused that is this many times further off than most.
constexpr double outlier_ratio = 8;

/// The finest comes first, so that a small fault is never taken for coarse rounding while a cause reproduces it
/// exactly. `inputs` is what became of A and B, if that is known.
std::vector<Precision> precisions(const Numbers& numbers, const Judge& judge,
                                  const std::optional<InputRounding>& inputs) {
  const Form form = numbers.form.value_or(Form{});
  if (numbers.tolerance.is_given() || (numbers.form && !is_float(form.d))) return {{.type = Type::none}};
  const double growth = numbers.a ? std::max(1.0, std::sqrt(numbers.a->cols) / 4) : 1;
  if (form.d == Type::f64) return {{Type::f64, 0x1p-48 * growth}, {Type::f64, 0x1p-42 * growth}};
  std::vector<Precision> all{{Type::f32, 0x1p-19 * growth}};
  const Type stored = judge.stored_type();
  if (stored != Type::none) all.push_back({stored, all[0].share, true});

  // Sums that are kept in f16, or cut short as fp8's are, err as much as bf16 inputs do.
  const bool coarse_sums = form.d == Type::f16 || is_fp8(inputs && !numbers.form ? inputs->read : form.a) ||
                           (!numbers.form && stored == Type::f16);
  const bool fine_inputs = is_one_of(form.a, Type::f16, Type::tf32);
  // A narrow result hides most of the error of f16 inputs, so that its few visible cases stand out.
  const double hidden = stored == Type::none && !numbers.actual.precision.decimals ? 0 : 0x1p-9;
  const double most =
      std::min(outlier_ratio * judge.usual_share(), std::max(outlier_ratio * judge.rare_share(), hidden));
  for (Precision next :
       {Precision{stored == Type::none ? Type::f32 : stored, long_sum_share * growth, true},
        {form.a == Type::tf32 ? form.a : Type::f16, 0x1p-8, true, coarse_sums || !inputs},
        {coarse_sums ? Type::f16 : Type::bf16, 0x1p-6, true, coarse_sums || (!inputs && !fine_inputs)}}) {
    next.share = std::min(next.share, most);
    if (next.share > all.back().share) all.push_back(next);
  }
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

formats::WorstError worst_error(const Numbers& numbers, const Judge& judge) {
  const Matrix& expected = numbers.expected;
  const auto measured = [&](std::size_t at) {
    return std::pair(judge.error(at, expected.values[at]), judge.allowed(at, expected.values[at], at));
  };
  std::size_t worst = 0;
  std::pair<double, double> most;
  for (std::size_t at = 0; at < expected.values.size(); ++at) {
    const auto [error, allowed] = measured(at);
    const std::pair badness(error == 0 || std::isinf(error) ? error : error / allowed, error);
    if (badness > most) std::tie(worst, most) = std::pair(at, badness);
  }
  const auto [error, allowed] = measured(worst);
  const bool is_printed = numbers.actual.precision.decimals || expected.precision.decimals;
  const std::string arithmetic =
      fmt::format("rounding to {}{}", name(judge.precision.type), is_printed ? ", with printing," : "");
  return {fmt::format("D[{}][{}]", worst / expected.cols, worst % expected.cols), expected.values[worst], error,
          allowed,
          numbers.tolerance.is_given() ? numbers.tolerance.name()
          : allowed > 0                ? arithmetic
                                       : ""};
}

Finding unexplained(const Numbers& numbers, const std::vector<std::size_t>& wrong) {
  const std::size_t first = wrong.front();
  return {
      .message = fmt::format(
          "Found no explanation that reproduces these numbers; {} of {} are wrong. D[{}][{}] is {:.8g}, not {:.8g}. {}",
          wrong.size(), numbers.actual.values.size(), first / numbers.actual.cols, first % numbers.actual.cols,
          numbers.actual.values[first], numbers.expected.values[first],
          numbers.a ? "`lanewise check` can look inside the kernel." : "With --a and --b, more can be tried.")};
}

/// `may_excuse` lets the cause be one that is no error.
std::optional<Finding> find_cause(const Numbers& numbers, const Judge& judge, std::span<const Explanation> explanations,
                                  const std::vector<std::size_t>& wrong, bool may_excuse) {
  for (const Explanation& one : explanations) {
    if ((may_excuse || one.kind != FindingKind::rounding) && judge.reproduces(one, wrong))
      return Finding{.kind = one.kind, .operand = one.operand, .message = one.message};
  }
  return find_misplacement(numbers, judge, wrong.size());
}

}  // namespace

formats::Diagnosis explain(Numbers numbers) {
  const bool is_derived = !numbers.tolerance.is_given();
  const std::optional<InputRounding> inputs = is_derived ? settle_input_rounding(numbers) : std::nullopt;
  Judge judge(numbers);
  std::vector<Explanation> explanations = value_explanations(numbers);
  // Small enough values vanish under several causes, none of which is as likely as a missing store.
  if (std::ranges::all_of(numbers.actual.values, [](double value) { return value == 0; })) explanations.clear();
  const std::optional<double> factor = judge.stray_factor();
  if (factor) {
    explanations.push_back(
        {FindingKind::wrong_result, "d",
         fmt::format("D is {:.5g} times what it should be. Look for a stray or missing scale.", *factor),
         [&](int row, int col) { return *factor * numbers.expected(row, col); }});
  }
  bool is_systematic = factor.has_value();
  for (const std::optional<Explanation>& stray : {judge.stray_offset(), judge.stray_line()}) {
    if (stray) explanations.push_back(*stray);
    is_systematic = is_systematic || stray;
  }
  formats::Diagnosis diagnosis;
  std::vector<std::size_t> wrong;
  std::optional<Finding> found;
  for (const Precision& precision : precisions(numbers, judge, inputs)) {
    judge.precision = precision;
    const bool is_finest = wrong.empty();
    const bool may_excuse = is_finest || (precision.is_possible && !is_systematic);
    std::vector<std::size_t> still_wrong = wrong_elements(numbers, judge);
    if (may_excuse) diagnosis.worst_error = worst_error(numbers, judge);
    if (still_wrong.empty() && may_excuse) {
      std::string message = inputs ? inputs->message : "";
      if (message.empty() && !is_finest)
        message = fmt::format("The numbers differ by no more than ordinary rounding to {} does.", name(precision.type));
      if (!message.empty()) diagnosis.findings.push_back({.kind = FindingKind::rounding, .message = message});
      return diagnosis;
    }
    if (may_excuse) wrong = still_wrong;
    const bool is_exact = is_derived && may_excuse && (is_finest || precision.share <= long_sum_share);
    found = find_cause(numbers, judge, explanations, still_wrong.empty() ? wrong : still_wrong, is_exact);
    if (found || still_wrong.empty()) break;
  }
  Finding finding = found ? *found : unexplained(numbers, wrong);
  if (finding.kind == FindingKind::rounding) {
    // The cause reproduces the numbers, so the error that it makes is the error allowed.
    diagnosis.worst_error.allowed += diagnosis.worst_error.error;
    diagnosis.worst_error.allowed_by = "that rounding";
  } else {
    finding.comparison = picture(numbers, wrong);
  }
  diagnosis.findings.push_back(std::move(finding));
  return diagnosis;
}

}  // namespace lw::validators::diagnose
