// The baseline that the GEMM is timed beside. cuBLASLt is loaded on first use, and is never a fallback.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <lanewise/validators/gemm/verifier.hpp>

struct cublasLtContext;

namespace lw::microbench {

/// The `cudaDataType` of a tensor's elements.
int cuda_data_type(Type type);

class CublasLt {
 public:
  /// For the current device. Throws Unavailable without the library.
  CublasLt();

  /// Such as "13.1.0".
  static std::string version();

  /// Up to 32 of its heuristics, in its own order, each allowed 64 MiB of workspace and summing as we do.
  /// There are none for what it cannot fuse.
  [[nodiscard]] std::vector<validators::GemmCandidate> candidates(const gemm::Problem& problem) const;

 private:
  std::shared_ptr<cublasLtContext> handle_;
};

}  // namespace lw::microbench
