// The result of `tune`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/gemm/dispatch/tuned.hpp>
#include <lanewise/output/result.hpp>

namespace lw::microbench {

struct SweptKernel {
  gemm::Selection selection;
  gemm::Trial trial;
  bool untuned = false;  ///< Whether the cost model chooses it.

  [[nodiscard]] bool timed() const { return trial.seconds > 0; }
};

struct SweptProblem {
  gemm::Problem problem;
  std::vector<SweptKernel> kernels;  ///< Fastest first, and failures last.
  std::string winner;                ///< Its flags, or empty if the fastest kernels all failed when timed again.
  std::optional<std::string> file;
  std::size_t resumed = 0;  ///< Kernels that an earlier run had timed.
};

struct TuneResult {
  output::Machine machine;
  std::vector<SweptProblem> sweeps;

  /// How many kernels did not compile or gave wrong answers.
  [[nodiscard]] int failed() const;
};

/// What `tune --json` prints.
support::Json to_result(const TuneResult& result);

/// For a terminal: each problem's kernels, fastest first.
std::string tune_text(const TuneResult& result, bool colour);

}  // namespace lw::microbench
