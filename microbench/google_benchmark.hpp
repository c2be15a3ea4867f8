// Internal to this layer: probes as Google Benchmark sees them.
#pragma once

#include <lanewise/microbench/probe.hpp>

namespace lw::microbench {

/// What Google Benchmark reports of one run of a probe.
struct BenchmarkRun {
  double seconds = 0;
  std::vector<Metric> counters;
  std::string label;
  std::string error;
};

/// Throws BadInput for a flag that Google Benchmark does not take.
void set_benchmark_flags(std::vector<std::string> flags);

/// Whether these flags ask only for the names.
bool benchmark_lists(const std::vector<std::string>& flags);

/// The probes that --benchmark_filter keeps.
Probes filtered(const Probes& probes);

/// Registers each probe, and has Google Benchmark call `run` with the index of each that its filter keeps.
void run_benchmarks(const Probes& probes, bool prints, const std::function<BenchmarkRun(std::size_t)>& run);

}  // namespace lw::microbench
