// A possible cause, as the numbers that it would have given.
#pragma once

#include <functional>
#include <string>

#include <lanewise/formats/findings.hpp>
#include <lanewise/validators/diagnose/numbers.hpp>

namespace lw::validators::diagnose {

struct Explanation {
  formats::FindingKind kind;
  std::string operand;
  std::string message;
  std::function<double(int row, int col)> predict;
};

/// Decides whether two numbers are the same, given how they were printed and how coarse the arithmetic may have been.
class Judge {
 public:
  /// `precision` is relative to the size of the terms that an element sums.
  Judge(const Numbers& numbers, double precision);

  /// Whether the actual element number `at` is `value`, which derives from the expected element number `from`.
  [[nodiscard]] bool agrees(std::size_t at, double value, std::size_t from) const;
  [[nodiscard]] bool holds(std::size_t at, std::size_t from) const {
    return agrees(at, numbers_->expected.values[from], from);
  }
  [[nodiscard]] bool reproduces(const Explanation& explanation) const;

 private:
  const Numbers* numbers_;
  double precision_;
  std::vector<double> errors_;  ///< That each expected element can carry.
};

/// Causes that change values: types, rounding, operands read in another order, missing terms. Likeliest first.
std::vector<Explanation> value_explanations(const Numbers& numbers);

/// A cause that only moves the expected values about, or leaves some out.
std::optional<formats::Finding> find_misplacement(const Numbers& numbers, const Judge& judge);

}  // namespace lw::validators::diagnose
