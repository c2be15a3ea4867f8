// The baseline of a sparse GEMM. cuSPARSELt is loaded on first use, and is never a fallback.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <lanewise/validators/gemm/verifier.hpp>

namespace lw::microbench {

class CusparseLt {
 public:
  /// For the current device. Throws Unavailable without the library.
  CusparseLt();

  /// Such as "0.8.0".
  static std::string version();

  /// Each of its algorithms, and the one that its own search finds with split-K allowed. There are none for a fusion,
  /// or for scales.
  [[nodiscard]] std::vector<validators::GemmCandidate> candidates(const gemm::Problem& problem) const;

 private:
  std::shared_ptr<void> handle_;
};

}  // namespace lw::microbench
