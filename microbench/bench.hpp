// The instruction probes. docs/probes.md gives their method and the shape of the result.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/microbench/result.hpp>
#include <lanewise/ptx_atoms/targets.cuh>

namespace lw::microbench {

struct BenchOptions {
  ProbeSet set = ProbeSet::standard;
  /// A substring of or glob over ids, or a form. If nothing in the set matches, every probe is searched.
  std::string pattern;
  int gpu = 0;
  double gpu_seconds = 0.15;  ///< The length of each whole-GPU run.
  /// Compiles for this target and proves the SASS, but runs nothing, and so needs no GPU.
  std::optional<Arch> sass_only;
  /// For Google Benchmark, such as "--benchmark_filter=wgmma". It keeps them for the rest of the process.
  std::vector<std::string> benchmark_flags;
  /// Called from any thread, first as kernels compile and then as probes run.
  std::function<void(std::size_t done, std::size_t total, std::string_view what)> progress;
};

/// Runs the probes. One that is refused or fails is in the result with its reason, and does not stop the others. Throws
/// Unavailable without a GPU, and BadInput for an unknown flag or if nothing matches. One call at a time.
BenchResult run_bench(const BenchOptions& options);

/// Whether, under these flags, Google Benchmark prints a report or list of its own on stdout.
bool benchmark_prints(const std::vector<std::string>& flags);

}  // namespace lw::microbench
