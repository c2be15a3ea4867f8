// What the vendor offers for each kind of problem.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/microbench/gemm/cublas.hpp>
#include <lanewise/microbench/gemm/cusparselt.hpp>

namespace lw::microbench {

/// "cuSPARSELt" for a sparse problem, "cuBLASLt+gate" for a gated one, and otherwise "cuBLASLt".
std::string baseline_name(const gemm::Problem& problem);

class Baselines {
 public:
  /// Loads the libraries that these problems need. One that is missing gives a note, and no candidates.
  Baselines(const runtime::Device& device, std::span<const gemm::Problem> problems);

  [[nodiscard]] std::vector<validators::GemmCandidate> candidates(const gemm::Problem& problem) const;

  std::optional<std::string> cublas_version;
  std::vector<std::string> notes;

 private:
  /// cuBLASLt writes gate and up, and one elementwise kernel combines them.
  [[nodiscard]] std::vector<validators::GemmCandidate> gated(const gemm::Problem& problem) const;

  const runtime::Device& device_;
  std::optional<CublasLt> cublas_;
  std::optional<CusparseLt> cusparse_;
};

}  // namespace lw::microbench
