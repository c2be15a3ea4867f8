#include <algorithm>
#include <cmath>

#include <lanewise/validators/diagnose/explanation.hpp>
#include <lanewise/validators/typical.hpp>

namespace lw::validators::diagnose {

Judge::Judge(const Numbers& numbers, double precision) : numbers_(&numbers), precision_(precision) {
  const Matrix& expected = numbers.expected;
  // An element that is small through cancellation carries the error of its terms, which are as large as a typical one.
  const double typical = root_mean_square(expected.values);
  for (const double value : expected.values) errors_.push_back(precision * typical + expected.precision.error(value));
}

bool Judge::agrees(std::size_t at, double value, std::size_t from) const {
  const double actual = numbers_->actual.values[at];
  if (!std::isfinite(actual) || !std::isfinite(value))
    return actual == value || (std::isnan(actual) && std::isnan(value));
  return std::abs(actual - value) <=
         numbers_->actual.precision.error(actual) + errors_[from] + precision_ * std::abs(value);
}

bool Judge::reproduces(const Explanation& explanation) const {
  const Matrix& actual = numbers_->actual;
  for (int row = 0; row < actual.rows; ++row) {
    for (int col = 0; col < actual.cols; ++col) {
      const std::size_t at = actual.index(row, col);
      if (!agrees(at, explanation.predict(row, col), at)) return false;
    }
  }
  return true;
}

}  // namespace lw::validators::diagnose
