#include <lanewise/support/statistics.hpp>

#include <algorithm>

namespace lw::support {

Samples scaled(Samples samples, double factor) {
  for (double& sample : samples) sample *= factor;
  return samples;
}

Samples rates(double work, Samples samples) {
  for (double& sample : samples) sample = work / sample;
  return samples;
}

double median(Samples samples) {
  std::ranges::sort(samples);
  return (samples[samples.size() / 2] + samples[(samples.size() - 1) / 2]) / 2;
}

double spread(const Samples& samples) {
  const auto [least, most] = std::ranges::minmax(samples);
  const double middle = median(samples);
  return middle > 0 ? (most - least) / middle : 0;
}

}  // namespace lw::support
