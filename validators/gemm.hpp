// Whether a GEMM, ours or anyone's, gives the right answers and writes nowhere else.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/gemm/plan.hpp>

namespace lw::validators {

/// Any implementation of one problem.
struct GemmCandidate {
  std::function<void(const gemm::Arguments&, runtime::StreamHandle)> run;
  std::size_t workspace_bytes = 0;
};

/// The candidate keeps a copy of the plan.
GemmCandidate candidate_of(const gemm::Plan& plan);

struct GemmVerdict {
  std::string failure;     ///< A sentence, or empty.
  double worst_error = 0;  ///< On normal inputs, as a fraction of the bound.

  [[nodiscard]] bool passed() const { return failure.empty(); }
};

/// On standard normal inputs, an element may differ from the f64 sum `x` by `relative * |x| + absolute`.
struct GemmErrorBound {
  double relative = 0;
  double absolute = 0;
};

GemmErrorBound gemm_error_bound(Type type, int k);

/// The checking kernels' source.
runtime::Source gemm_verifier_source(Arch target);

class GemmVerifier {
 public:
  explicit GemmVerifier(const runtime::Device& device);

  /// Runs each candidate on small integers, which must give exact bits, and on normal values, which must keep the
  /// bound. D and the workspace start poisoned, and every matrix has NaN around it and between its lines.
  [[nodiscard]] std::vector<GemmVerdict> verify(const gemm::Problem& problem, std::span<const GemmCandidate> candidates,
                                                std::uint64_t seed = 1) const;

  /// Queues standard normal values into `matrix`.
  void fill_normal(const gemm::GlobalMatrix& matrix, Type type, std::uint64_t seed) const;

 private:
  class Trial;
  GemmVerifier(const runtime::Module& module, int sm_count);
  void fill(const gemm::GlobalMatrix& matrix, Type type, bool integers, std::uint64_t seed) const;
  [[nodiscard]] runtime::Launch sweep(std::size_t elements) const;

  runtime::Kernel fill_;
  runtime::Kernel reference_;
  runtime::Kernel compare_;
  int sm_count_;
};

}  // namespace lw::validators
