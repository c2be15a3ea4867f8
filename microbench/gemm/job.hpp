// The work of `gemm`: verifying kernels, and timing them beside cuBLASLt.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include <lanewise/gemm/plan.hpp>
#include <lanewise/microbench/gemm/result.hpp>
#include <lanewise/microbench/gemm/suites.hpp>

namespace lw::microbench {

struct GemmJob {
  std::vector<gemm::Problem> problems;
  std::vector<gemm::Choice> choices{gemm::Choice{}};  ///< Each problem runs with each.
  bool all_pipelines = false;  ///< A choice that names no pipeline runs with all that the GPU has.
  bool timed = true;
  bool sustained = true;
  bool overlapped = true;  ///< Short calls are also verified and timed with `Arguments::overlap`.
  int rounds = 7;
  std::uint64_t seed = 1;
  std::function<void(std::string_view)> progress = [](std::string_view) {};
  std::vector<SuiteCase> cases;  ///< These run after `problems`.
};

/// All that is known of `plan` on the case's problem before it is disassembled, verified or timed.
GemmResult planned_result(const SuiteCase& origin, const gemm::Plan& plan);

GemmReport run_gemm_job(const runtime::Device& device, const GemmJob& job);

}  // namespace lw::microbench
