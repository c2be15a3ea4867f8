// The work of `gemm`: verifying kernels, and timing them beside cuBLASLt.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/microbench/gemm/suites.hpp>
#include <lanewise/microbench/gemm/timing.hpp>
#include <lanewise/output/result.hpp>

namespace lw::microbench {

struct GemmJob {
  std::vector<gemm::Problem> problems;
  std::vector<gemm::Choice> choices{gemm::Choice{}};  ///< Each problem runs with each.
  bool all_pipelines = false;  ///< A choice that names no pipeline runs with all that the GPU has.
  bool timed = true;
  bool sustained = true;
  int rounds = 7;
  std::uint64_t seed = 1;
  std::function<void(std::string_view)> progress = [](std::string_view) {};
  std::vector<SuiteCase> cases;  ///< These run after `problems`.
};

struct GemmTimes {
  std::optional<GemmTime> burst;
  std::optional<GemmTime> sustained;
};

/// cuBLASLt on one problem. Only heuristics that pass verification are timed.
struct RivalResult {
  int heuristics = 0;
  int rejected = 0;
  GemmTimes best;
  std::optional<GemmTime> first;
  std::optional<GemmTime> padded;  ///< For an unaligned problem: its best on extents rounded up to multiples of 64.
};

/// One kernel on one problem. One that fails verification is not timed.
struct GemmResult {
  gemm::Problem problem;
  gemm::Plan plan;
  validators::GemmVerdict verdict;
  std::optional<std::string> tensor_instruction;  ///< As the SASS has it, if that can be read.
  GemmTimes ours;
  RivalResult rival;
  bool cold = false;
  std::optional<GemmTime>
      overlapped;  ///< A short call's burst with `Arguments::overlap`, which the rival does not use.
  SuiteCase origin;
};

struct GemmReport {
  output::Machine machine;
  std::string cublas_version;  ///< Empty if it was not used.
  std::vector<std::string> notes;
  std::vector<GemmResult> results;

  [[nodiscard]] bool verified() const;
};

GemmReport run_gemm_job(const runtime::Device& device, const GemmJob& job);

/// The result that `gemm --json` prints, and render/gemm.hpp reads.
support::Json to_result(const GemmReport& report);

}  // namespace lw::microbench

namespace lw::microbench::detail {

struct Entrant {
  SuiteCase origin;
  gemm::Selection selection;
};

/// All have one problem, so they meet the same rivals.
using Heat = std::vector<Entrant>;

}  // namespace lw::microbench::detail
