// The instructions that a GEMM is built from, checked on its GPU before it is trusted.
#pragma once

#include <map>
#include <span>
#include <string>

#include <lanewise/gemm/config/memory.cuh>
#include <lanewise/runtime/device.hpp>
#include <lanewise/validators/harness/executor.hpp>

namespace lw::validators {

class AtomChecks {
 public:
  /// Runs the quick check of each atom of `configs`, unless it has passed before on this GPU, driver and build.
  /// Throws if one faults, as the GPU is then of no more use to this process.
  AtomChecks(const runtime::Device& device, std::span<const gemm::Config> configs);
  /// The same on any executor. Passes are remembered under `identity`; failures never are.
  AtomChecks(Executor& executor, const Models& models, const std::string& identity,
             std::span<const gemm::Config> configs);

  /// A sentence about the first of the kernel's atoms that failed, or about its pipeline's self-test, or empty.
  [[nodiscard]] std::string failure(const gemm::Config& config) const;
  /// A sentence for each atom that could not be checked.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  void check_tensor_atoms(Executor& executor, const std::string& identity, std::span<const gemm::Config> configs);

  std::string self_test_failure_;
  std::map<std::string, std::string> failures_;
  std::vector<std::string> notes_;
};

}  // namespace lw::validators
