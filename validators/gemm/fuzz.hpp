// Verifying many random problems on random kernels.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <lanewise/output/result.hpp>
#include <lanewise/support/children.hpp>
#include <lanewise/support/parallel.hpp>
#include <lanewise/validators/gemm/fuzz_result.hpp>

namespace lw::validators {

struct GemmFuzz {
  int count = 2000;
  std::uint64_t seed = 1;
  std::optional<int> only;  ///< One problem's number, from 0.
  int gpu = 0;
  std::chrono::milliseconds time_limit = std::chrono::seconds(30);  ///< For one problem, after which it counts as hung.
  support::OnProgress progress = support::ignore_progress;
};

/// It works in child processes, so see `run_children` for what that asks of the caller. A kernel that faults or hangs
/// fails that problem and skips its others, and the rest go on.
FuzzResult fuzz_gemm(const GemmFuzz& fuzz);

}  // namespace lw::validators

namespace lw::validators::detail {

/// What a child tells the campaign.
class Reporter {
 public:
  explicit Reporter(const support::Send& send) : send_(&send) {}

  void listed(const output::Machine& machine, const std::vector<FuzzCase>& cases) const;
  /// One more of `total` sources.
  void compiled(std::size_t total) const;
  void started(int index) const;
  /// Of the case that started last. After a fault the GPU is of no further use.
  void ended(const FuzzOutcome& outcome) const;
  void faulted(const std::string& how) const;

 private:
  const support::Send* send_;
};

/// Lists the cases, and then compiles their kernels.
using PrepareCases = std::function<void(const Reporter&)>;
/// Starts and ends each case in turn, until one faults.
using RunCases = std::function<void(const std::vector<int>& indices, const Reporter&)>;

/// Calls each in a child.
FuzzResult run_campaign(const GemmFuzz& fuzz, const PrepareCases& prepare, const RunCases& run);

}  // namespace lw::validators::detail
