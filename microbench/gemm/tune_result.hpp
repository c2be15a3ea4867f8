// The result of `tune`.
#pragma once

#include <optional>
#include <span>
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
};

struct SweptProblem {
  gemm::Problem problem;
  std::vector<SweptKernel> kernels;  ///< Fastest first, and failures last.
  std::string winner;                ///< Its flags, or empty if every finalist failed.
  std::optional<std::string> file;
  std::size_t resumed = 0;  ///< Kernels that an earlier run had timed.
};

support::Json tune_result(const output::Machine& machine, std::span<const SweptProblem> sweeps);

/// The result of `tune`: each problem's kernels, fastest first.
std::string tune_text(const support::Json& result, bool colour);

}  // namespace lw::microbench
