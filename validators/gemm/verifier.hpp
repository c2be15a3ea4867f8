// Holding a GEMM's results to an f64 reference, within a bound that follows from its roundings.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/gemm/plan.hpp>
#include <lanewise/validators/gemm/tensors.hpp>

namespace lw::validators {

/// Any implementation of one problem.
struct GemmCandidate {
  /// Puts the inputs into a format of the candidate's own, once, as is done with weights. It is not timed.
  struct Preparation {
    std::string format;  ///< Candidates that name the same one can share it. Empty for none.
    std::size_t bytes = 0;
    std::function<gemm::Arguments(const gemm::Arguments&, void* room)> make;
    std::size_t most_sets = SIZE_MAX;  ///< Of tensors that can be in that format at a time.
  };

  std::function<void(const gemm::Arguments&, runtime::StreamHandle)> run;
  std::size_t workspace_bytes = 0;
  bool deterministic = false;  ///< It promises the same bits every time, and is held to that.
  Preparation preparation;
  std::shared_ptr<const gemm::Plan> plan;  ///< If it is ours, and so is held to the predicted bits.
  bool rounds_sums = false;  ///< A rival that rounds its sums to 16 bits or so on the way, and is allowed for that.
};

/// The candidate keeps a copy of the plan.
GemmCandidate candidate_of(const gemm::Plan& plan);

struct GemmVerdict {
  std::string failure;        ///< A sentence, or empty.
  double worst_error = 0;     ///< On normal inputs, as a fraction of the bound.
  int predicted_outputs = 0;  ///< Sampled, and equal to the host's prediction bit for bit.

  [[nodiscard]] bool passed() const { return failure.empty(); }
};

/// On normal inputs, an element may differ from the f64 result `x` by `relative * |x| + absolute`.
using GemmErrorBound = gemm_check::ErrorBound;
GemmErrorBound gemm_error_bound(const gemm::Problem& problem);

/// The checking kernels' source.
runtime::Source gemm_verifier_source(Arch target);

/// `wide` values are normal ones with exponents that vary along k, now and then with an infinity and a NaN.
enum class GemmValues : unsigned char { integers, normal, wide };

class GemmVerifier {
 public:
  explicit GemmVerifier(const runtime::Device& device);

  /// Runs each candidate on small integers, which must give exact bits, and on normal values, which must keep the
  /// bound and the predicted bits. f32tc gets wide values too. D and the workspace start poisoned, and every tensor has
  /// NaN around it and between its lines. Throws BadInput for functors other than the samples.
  [[nodiscard]] std::vector<GemmVerdict> verify(const gemm::Problem& problem, std::span<const GemmCandidate> candidates,
                                                std::uint64_t seed = 1) const;

  /// Queues values into all that the GEMM reads.
  void fill(const GemmTensors& tensors, std::uint64_t seed, GemmValues values = GemmValues::normal) const;

 private:
  class Trial;
  GemmVerifier(const runtime::Module& module, int sm_count);
  [[nodiscard]] runtime::Launch sweep(std::size_t elements) const;

  runtime::Kernel fill_;
  runtime::Kernel reference_;
  runtime::Kernel gate_;
  runtime::Kernel compare_;
  runtime::Kernel find_strays_;
  int sm_count_;
};

}  // namespace lw::validators

namespace lw::validators::detail {

/// Of A and B, where a problem is scaled. cuBLASLt wants them 16 bytes apart.
inline constexpr std::array<float, 5> scales{0.25F, 0, 0, 0, 2};

inline double deviation_of(Type type) { return type == Type::s8 ? 32 : 1; }
inline double gain_of(const gemm::Problem& problem) {
  return problem.alpha *
         (problem.scaled && problem.scaling == gemm::Scaling::tensor ? scales.front() * scales.back() : 1);
}

/// Small integers give exact bits unless the epilogue rounds along the way.
GemmErrorBound integer_bound(const gemm::Problem& problem);

}  // namespace lw::validators::detail
