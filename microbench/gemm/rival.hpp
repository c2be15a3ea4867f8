// Which of a rival's many kernels are worth verifying and timing in full.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include <lanewise/validators/gemm/verifier.hpp>

namespace lw::microbench {

/// Several implementations of one problem, of which only the fastest correct one matters.
class Rival {
 public:
  using Verify = std::function<std::vector<validators::GemmVerdict>(std::span<const validators::GemmCandidate>)>;

  Rival() = default;
  /// `screened` is what `GemmTimer::screen` gave for them.
  Rival(std::span<const validators::GemmCandidate> candidates, std::span<const double> screened);

  /// Verifies each rival's contenders, and then any that a failure makes contenders. `ours` join the first call of
  /// `verify`, since each call computes a reference. Returns their verdicts.
  static std::vector<validators::GemmVerdict> verify_beside(std::span<const validators::GemmCandidate> ours,
                                                            std::span<Rival* const> rivals, const Verify& verify);

  /// Of those not rejected, in their order: the first candidate, and all within `screening_margin` of the fastest.
  [[nodiscard]] std::vector<validators::GemmCandidate> contenders() const;
  /// Whether the first contender is the first candidate.
  [[nodiscard]] bool has_its_first() const { return !entries_.empty() && !entries_.front().rejected; }
  [[nodiscard]] int size() const { return static_cast<int>(entries_.size()); }
  /// How many refused to run or failed verification.
  [[nodiscard]] int rejected() const;

 private:
  struct Entry {
    validators::GemmCandidate candidate;
    double seconds;
    bool rejected;
    bool verified = false;
  };

  [[nodiscard]] bool contends(const Entry& entry) const;

  std::vector<Entry> entries_;
};

}  // namespace lw::microbench
