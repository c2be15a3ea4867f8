// The instruction probes. docs/probes.md gives their method and the shape of the result.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/output/result.hpp>
#include <lanewise/ptx_atoms/targets.cuh>

namespace lw::microbench {

/// Each set holds the ones before it.
enum class ProbeSet { quick, standard, all };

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

/// A `bench` result. A probe that is refused or fails is in it with its reason, and does not stop the others. Throws
/// Unavailable without a GPU, and BadInput for an unknown flag or if nothing matches. One call at a time.
support::Json run_bench(const BenchOptions& options);

/// How many probes of a `bench` result count as failed checks.
int failed_probes(const support::Json& result);
/// How many ran without their SASS having been read.
int unproved_probes(const support::Json& result);
/// Whether there are probes, and every one was skipped.
bool all_probes_skipped(const support::Json& result);

/// Whether, under these flags, Google Benchmark prints a report or list of its own on stdout.
bool benchmark_prints(const std::vector<std::string>& flags);

}  // namespace lw::microbench
