// Medians and spreads of samples.
#pragma once

#include <cmath>
#include <span>
#include <vector>

namespace lw::support {

using Samples = std::vector<double>;

/// Each sample times `factor`, and `work` over each sample.
Samples scaled(Samples samples, double factor);
Samples rates(double work, Samples samples);
double median(Samples samples);
/// Their range over their median.
double spread(const Samples& samples);

/// The size of a matrix's usual element. Those that are not finite count as zeros.
inline double root_mean_square(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += std::isfinite(value) ? value * value : 0;
  return std::sqrt(sum / static_cast<double>(values.size()));
}

}  // namespace lw::support
