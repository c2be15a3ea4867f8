// A fuzzing campaign's bookkeeping, apart from the GPU.
#pragma once

#include <functional>
#include <vector>

#include <lanewise/formats/fuzz_result.hpp>
#include <lanewise/runtime/children.hpp>
#include <lanewise/validators/gemm_fuzz.hpp>

namespace lw::validators::detail {

/// What a child tells the campaign.
class Reporter {
 public:
  explicit Reporter(const runtime::Send& send) : send_(&send) {}

  void listed(const formats::Machine& machine, const std::vector<formats::FuzzCase>& cases) const;
  /// One more of `total` sources.
  void compiled(std::size_t total) const;
  void started(int index) const;
  /// Of the case that started last. After a fault the GPU is of no further use.
  void ended(const formats::FuzzOutcome& outcome) const;
  void faulted(const std::string& how) const;

 private:
  const runtime::Send* send_;
};

/// Lists the cases, and then compiles their kernels.
using PrepareCases = std::function<void(const Reporter&)>;
/// Starts and ends each case in turn, until one faults.
using RunCases = std::function<void(const std::vector<int>& indices, const Reporter&)>;

/// Calls each in a child.
formats::FuzzResult run_campaign(const GemmFuzz& fuzz, const PrepareCases& prepare, const RunCases& run);

}  // namespace lw::validators::detail
