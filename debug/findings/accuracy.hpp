// How near results came to what was expected, and how near they had to.
#pragma once

#include <cmath>
#include <optional>
#include <string>

#include <lanewise/output/result.hpp>

namespace lw::debug {

/// `--rtol` and `--atol`. Either one replaces the tolerance that would be derived.
struct Tolerance {
  std::optional<double> rtol;
  std::optional<double> atol;

  [[nodiscard]] bool is_given() const { return rtol || atol; }
  [[nodiscard]] double at(double expected) const { return atol.value_or(0) + rtol.value_or(0) * std::abs(expected); }
  /// The options that were given, such as "--rtol".
  [[nodiscard]] std::string name() const { return !atol ? "--rtol" : rtol ? "--rtol with --atol" : "--atol"; }
};

/// The element that went furthest beyond its tolerance, or else the worst of those within it.
struct WorstError {
  std::string element;  ///< "D[3][5]".
  double expected = 0;
  double error = 0;  ///< This and `allowed` are absolute.
  double allowed = 0;
  std::string allowed_by;  ///< "rounding to bf16". Empty if the value must be exact.
};

/// "Worst error 0.4% at D[3][5]; rounding to bf16 allows 0.39%."
std::string to_text(const WorstError& worst);
support::Json to_json(const WorstError& worst);

}  // namespace lw::debug
