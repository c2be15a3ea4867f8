#include <lanewise/microbench/probe.hpp>

#include <algorithm>

namespace lw::microbench {

double median(Samples samples) {
  std::ranges::sort(samples);
  return (samples[samples.size() / 2] + samples[(samples.size() - 1) / 2]) / 2;
}

Metric cost(std::string name, std::string unit, Samples samples) {
  const auto [least, most] = std::ranges::minmax(samples);
  const double middle = median(std::move(samples));
  return {std::move(name), std::move(unit), middle, middle > 0 ? (most - least) / middle : 0};
}

Metric gain(std::string name, std::string unit, Samples samples, std::optional<double> peak) {
  Metric metric = cost(std::move(name), std::move(unit), std::move(samples));
  metric.higher_is_better = true;
  metric.peak = peak;
  return metric;
}

Samples scaled(Samples samples, double factor) {
  for (double& sample : samples) sample *= factor;
  return samples;
}

Samples rates(double work, Samples samples) {
  for (double& sample : samples) sample = work / sample;
  return samples;
}

void Sweep::add(int warps, int chains, Samples rates) {
  grid_.push_back({warps, chains, median(rates)});
  if (best_.empty() || median(rates) > median(best_)) best_ = std::move(rates);
}

void Sweep::report(Measurement& measurement, std::string unit, std::optional<double> peak) const {
  measurement.grid = grid_;
  measurement.metrics.push_back(gain("rate", std::move(unit), best_, peak));
}

// From NVIDIA's V100, A100 and H100 whitepapers. Other architectures' rates depend on the product.
std::optional<double> peak_multiply_adds(const Form& form, Arch arch) {
  if (!is_one_of(arch.sm, 70, 80, 90) || (arch.sm == 90 && is_int4(form.a))) return std::nullopt;
  const double f16 = arch.sm == 70 ? 512 : arch.sm == 80 ? 1024 : 2048;
  if (form.a == Type::f64) return f16 / 16;
  return f16 * 16 / bits(form.a) * (is_sparse(form) ? 2 : 1);
}

}  // namespace lw::microbench
