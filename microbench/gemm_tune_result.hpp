// Internal to this layer: what a sweep found, and the result that says so.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/formats/results.hpp>
#include <lanewise/formats/tuning.hpp>
#include <lanewise/gemm/dispatch.hpp>

namespace lw::microbench {

struct SweptKernel {
  gemm::Selection selection;
  formats::Trial trial;
  bool untuned = false;  ///< Whether the cost model chooses it.
};

struct SweptProblem {
  gemm::Problem problem;
  std::vector<SweptKernel> kernels;  ///< Fastest first, and failures last.
  std::string winner;                ///< Its flags, or empty if every finalist failed.
  std::optional<std::string> file;
  std::size_t resumed = 0;  ///< Kernels that an earlier run had timed.
};

formats::Json tune_result(const formats::Machine& machine, std::span<const SweptProblem> sweeps);

}  // namespace lw::microbench
