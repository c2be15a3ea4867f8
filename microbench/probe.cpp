#include <lanewise/formats/metric_names.hpp>
#include <lanewise/microbench/probe.hpp>

#include <utility>

namespace lw::microbench {

Metric cost(std::string name, std::string unit, const Samples& samples) {
  return {std::move(name), std::move(unit), median(samples), spread(samples)};
}

Metric gain(std::string name, std::string unit, const Samples& samples, std::optional<double> peak) {
  Metric metric = cost(std::move(name), std::move(unit), samples);
  metric.higher_is_better = true;
  metric.peak = peak;
  return metric;
}

void Sweep::add(int warps, int chains, Samples rates) {
  grid_.push_back({warps, chains, median(rates)});
  if (best_.empty() || median(rates) > median(best_)) best_ = std::move(rates);
}

void Sweep::report(Measurement& measurement, std::string unit, std::optional<double> peak) const {
  measurement.grid = grid_;
  measurement.metrics.push_back(gain(formats::metric::rate, std::move(unit), best_, peak));
}

}  // namespace lw::microbench
