// Runs a multiply on zeros and ones, and tells which of D's places light up.
#pragma once

#include <lanewise/validators/layout_probes.hpp>

namespace lw::validators::detail {

/// Metadata entries that select the lower and the upper half of a chunk, for every type.
inline constexpr reference::Bits lower_half = 0b0100;
inline constexpr reference::Bits upper_half = 0b1110;

class Prober {
 public:
  using Probe = reference::RawOperands;
  /// For each of D's places, the sum of its products and C.
  using Sums = std::vector<double>;

  Prober(Executor& executor, const Form& form, const reference::Issue& issue, int& trials);

  /// A, B and C are zero, every scale factor is one, and every metadata entry is `entry`, whoever holds them.
  [[nodiscard]] Probe blank(reference::Bits entry = lower_half) const;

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

/// How many binary digits the numbers below `count` have.
int digits(int count);

constexpr bool has_digit(int number, int digit) { return (number >> digit & 1) != 0; }

}  // namespace lw::validators::detail
