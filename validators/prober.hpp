// Runs a multiply on zeros and ones, and tells which of D's places light up.
#pragma once

#include <lanewise/reference/sparsity.hpp>
#include <lanewise/validators/executor.hpp>

namespace lw::validators::detail {

class Prober {
 public:
  using Probe = reference::RawOperands;
  /// For each of D's places, the sum of its products and C.
  using Sums = std::vector<double>;

  Prober(Executor& executor, const Form& form, const reference::Issue& issue, int& trials);

  /// A, B and C are zero, every scale factor is one, and every metadata entry is `entry`, whoever holds them.
  [[nodiscard]] Probe blank(reference::Bits entry = reference::lower_half) const;

  void set(Probe& probe, Operand operand, int place, reference::Bits value) const;
  void set_one(Probe& probe, Operand operand, int place) const;
  void fill_ones(Probe& probe, Operand operand) const;
  /// Ones at the chosen elements. `layout` places them, unless the operand is in shared memory.
  void paint(Probe& probe, Operand operand, const Layout& layout, const std::function<bool(Coord)>& chosen) const;

  std::vector<Sums> run(std::span<const Probe> probes);

 private:
  [[nodiscard]] const Form& form() const { return harness_.setup().form; }
  std::vector<Sums> run_plainly(std::span<const Probe> probes);

  Executor* executor_;
  MultiplyHarness harness_;  ///< Only its raw words, and its placement of shared memory, are used.
  int* trials_;
};

/// The first place that is not zero, or -1.
int first_lit(const Prober::Sums& sums);

}  // namespace lw::validators::detail
