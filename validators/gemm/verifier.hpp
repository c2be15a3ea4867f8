// Holding a GEMM's results to an f64 reference, within a bound that follows from its roundings.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/gemm/plan.hpp>
#include <lanewise/validators/gemm/tensors.hpp>

namespace lw::validators {

/// Any implementation of one problem.
struct GemmCandidate {
  std::function<void(const gemm::Arguments&, runtime::StreamHandle)> run;
  std::size_t workspace_bytes = 0;
  bool deterministic = false;  ///< It promises the same bits every time, and is held to that.
};

/// The candidate keeps a copy of the plan.
GemmCandidate candidate_of(const gemm::Plan& plan);

struct GemmVerdict {
  std::string failure;     ///< A sentence, or empty.
  double worst_error = 0;  ///< On normal inputs, as a fraction of the bound.

  [[nodiscard]] bool passed() const { return failure.empty(); }
};

/// On normal inputs, an element may differ from the f64 result `x` by `relative * |x| + absolute`.
using GemmErrorBound = gemm_check::ErrorBound;
GemmErrorBound gemm_error_bound(const gemm::Problem& problem);

/// The checking kernels' source.
runtime::Source gemm_verifier_source(Arch target);

class GemmVerifier {
 public:
  explicit GemmVerifier(const runtime::Device& device);

  /// Runs each candidate on small integers, which must give exact bits, and on normal values, which must keep the
  /// bound. D and the workspace start poisoned, and every tensor has NaN around it and between its lines. Throws
  /// BadInput for functors other than the samples.
  [[nodiscard]] std::vector<GemmVerdict> verify(const gemm::Problem& problem, std::span<const GemmCandidate> candidates,
                                                std::uint64_t seed = 1) const;

  /// Queues normal values, or small integers, into all that the GEMM reads.
  void fill(const GemmTensors& tensors, std::uint64_t seed, bool integers = false) const;

 private:
  class Trial;
  GemmVerifier(const runtime::Module& module, int sm_count);
  [[nodiscard]] runtime::Launch sweep(std::size_t elements) const;

  runtime::Kernel fill_;
  runtime::Kernel reference_;
  runtime::Kernel compare_;
  runtime::Kernel find_strays_;
  int sm_count_;
};

}  // namespace lw::validators

namespace lw::validators::detail {

/// Of A and B, where a problem is scaled.
inline constexpr std::array<float, 2> scales{0.25F, 2};

inline double deviation_of(Type type) { return type == Type::s8 ? 32 : 1; }
inline double gain_of(const gemm::Problem& problem) {
  return problem.alpha * (problem.scaled ? scales[0] * scales[1] : 1);
}

/// Small integers give exact bits unless the epilogue rounds along the way.
GemmErrorBound integer_bound(const gemm::Problem& problem);

}  // namespace lw::validators::detail
