#pragma once

#include <cmath>
#include <span>

namespace lw::validators {

/// The size of a matrix's usual element. Those that are not finite count as zeros.
inline double root_mean_square(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += std::isfinite(value) ? value * value : 0;
  return std::sqrt(sum / static_cast<double>(values.size()));
}

}  // namespace lw::validators
