#include <algorithm>
#include <cmath>

#include <lanewise/emulator/shadow.hpp>
#include <lanewise/validators/diagnose/explanation.hpp>

namespace lw::validators::diagnose {
namespace {

/// bf16 or f16 if every value is one, as far as it was printed.
Type narrow_type_of(const Matrix& matrix) {
  for (const Type type : {Type::bf16, Type::f16}) {
    const auto fits = [&](double value) {
      return !std::isfinite(value) ||
             std::abs(reference::decode(type, reference::encode(type, value)) - value) <= matrix.precision.error(value);
    };
    if (std::ranges::all_of(matrix.values, fits)) return type;
  }
  return Type::none;
}

double quantile(std::vector<double>& values, double share) {
  if (values.empty()) return 0;
  const auto at = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, at);
  return *at;
}

/// The value that fills an eighth of a matrix or more, as a mask does, or else 0.
double filler_of(const Matrix& matrix) {
  std::vector<double> values;
  std::ranges::copy_if(matrix.values, std::back_inserter(values),
                       [](double one) { return std::isfinite(one) && one != 0; });
  std::ranges::sort(values);
  const std::size_t span = std::max<std::size_t>(values.size() / 8, 2);
  for (std::size_t i = 0; i + span < values.size(); ++i) {
    if (values[i] == values[i + span]) return values[i];
  }
  return 0;
}

bool is_telling(double value, double filler) { return std::isfinite(value) && value != 0 && value != filler; }

/// Without A and B, an element's terms are taken to be as large as most sums of its row, or of its column.
std::vector<double> guessed_term_sizes(const Matrix& d, double filler) {
  constexpr int shortest_line = 4;
  constexpr double deviations_per_median = 1.5;
  const auto median = [&](std::size_t first, std::size_t count, std::size_t step) {
    std::vector<double> sizes;
    for (std::size_t i = 0; i < count; ++i) {
      if (const double value = d.values[first + i * step]; is_telling(value, filler)) sizes.push_back(std::abs(value));
    }
    return sizes.size() < shortest_line ? 0 : deviations_per_median * quantile(sizes, 0.5);
  };
  const double overall = median(0, d.values.size(), 1);
  std::vector<double> sizes(d.values.size());
  for (int row = 0; row < d.rows; ++row)
    std::fill_n(&sizes[d.index(row, 0)], d.cols, std::max(overall, median(d.index(row, 0), d.cols, 1)));
  for (int col = 0; col < d.cols; ++col) {
    const double size = median(col, d.rows, d.cols);
    for (int row = 0; row < d.rows; ++row) sizes[d.index(row, col)] = std::max(sizes[d.index(row, col)], size);
  }
  return sizes;
}

std::vector<double> printing_errors(const Matrix& matrix) {
  std::vector<double> errors;
  errors.reserve(matrix.values.size());
  for (const double value : matrix.values) errors.push_back(matrix.precision.error(value));
  return errors;
}

}  // namespace

Judge::Judge(const Numbers& numbers)
    : numbers_(&numbers),
      filler_(filler_of(numbers.expected)),
      term_sizes_(numbers.term_sizes.empty() ? guessed_term_sizes(numbers.expected, filler_) : numbers.term_sizes),
      actual_errors_(printing_errors(numbers.actual)),
      expected_errors_(printing_errors(numbers.expected)) {
  if (std::ranges::all_of(numbers.expected.values, [](double value) { return value == std::trunc(value); })) return;
  actual_type_ = narrow_type_of(numbers.actual);
  expected_type_ = narrow_type_of(numbers.expected);
}

double Judge::allowed(std::size_t at, double value, std::size_t from) const {
  if (numbers_->tolerance.is_given()) return numbers_->tolerance.at(value);
  double sum = actual_errors_[at] + expected_errors_[from] + precision.share * size(value, from);
  for (const Type type : {actual_type_, expected_type_}) {
    if (precision.with_stores && type != Type::none) sum += emulator::unit_in_last_place(type, value) / 2;
  }
  return sum;
}

double Judge::error(std::size_t at, double value) const {
  const double actual = numbers_->actual.values[at];
  if (actual == value || (std::isnan(actual) && std::isnan(value))) return 0;
  return std::isfinite(actual) && std::isfinite(value) ? std::abs(actual - value) : INFINITY;
}

bool Judge::agrees(std::size_t at, double value, std::size_t from) const {
  const double found = error(at, value);
  return found == 0 || (std::isfinite(found) && found <= allowed(at, value, from));
}

bool Judge::reproduces(const Explanation& explanation, std::span<const std::size_t> wrong) const {
  const std::size_t cols = numbers_->actual.cols;
  const auto predicts = [&](std::size_t at) {
    return agrees(at, explanation.predict(static_cast<int>(at / cols), static_cast<int>(at % cols)), at);
  };
  // Most causes predict the right elements well, so the wrong ones rule them out far sooner.
  if (!predicts(wrong.back()) || !predicts(wrong.front())) return false;
  for (std::size_t at = 0; at < actual_errors_.size(); ++at) {
    if (!predicts(at)) return false;
  }
  return true;
}

double Judge::usual_share() const {
  std::vector<double> shares;
  for (std::size_t at = 0; at < actual_errors_.size(); ++at) {
    const double value = numbers_->expected.values[at];
    if (is_telling(value, filler_)) shares.push_back(error(at, value) / size(value, at));
  }
  return shares.empty() ? INFINITY : quantile(shares, 0.75);
}

std::optional<double> Judge::stray_factor() const {
  constexpr std::size_t fewest = 8;
  std::vector<double> ratios;
  for (std::size_t at = 0; at < actual_errors_.size(); ++at) {
    const double value = numbers_->expected.values[at];
    const double ratio = numbers_->actual.values[at] / value;
    if (is_telling(value, filler_) && std::isfinite(ratio) && 2 * std::abs(value) >= term_sizes_[at])
      ratios.push_back(ratio);
  }
  if (ratios.size() < fewest) return std::nullopt;
  const double factor = quantile(ratios, 0.5);
  for (double& ratio : ratios) ratio = std::abs(ratio - factor);
  // Truncation shrinks every value alike: that of tf32's inputs, or of a narrow result.
  const double bias = factor > 1 ? 0x1p-15 : actual_type_ == Type::none ? 0x1p-10 : 0x1p-8;
  if (factor == 0 || std::abs(factor - 1) <= bias + 2 * quantile(ratios, 0.75)) return std::nullopt;
  return factor;
}

}  // namespace lw::validators::diagnose
