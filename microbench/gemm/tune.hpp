// The work of `tune`: timing every candidate kernel for one problem.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/microbench/gemm/tune_result.hpp>

namespace lw::microbench {

struct TuneJob {
  std::vector<gemm::Problem> problems;
  std::vector<gemm::Choice> choices{gemm::Choice{}};  ///< Only kernels that agree with one of these are swept.
  int limit = 40;                                     ///< Kernels for each problem.
  bool fresh = false;                                 ///< Time again what an earlier run has timed.
  std::function<void(std::string_view)> progress = [](std::string_view) {};
};

/// The untuned choice, and then the legal kernels that the cost model likes best. It needs no GPU.
std::vector<gemm::Selection> tuning_candidates(const runtime::Device& device, const gemm::Problem& problem,
                                               const TuneJob& job);

/// Saves its trials as it goes, so an interrupted run resumes.
TuneResult tune(const runtime::Device& device, const TuneJob& job);

}  // namespace lw::microbench
