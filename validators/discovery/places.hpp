// Places in registers, and running the probes that find them.
#pragma once

#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include <lanewise/reference/images.hpp>
#include <lanewise/reference/sparsity.hpp>
#include <lanewise/validators/harness/executor.hpp>

namespace lw::validators::detail {

/// The answers fit no layout.
struct NoLayout : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An operand's containers, and the layouts that can be built from what they hold.
class Places : public reference::ImageOrder {
 public:
  explicit Places(const Geometry& g)
      : reference::ImageOrder{lw::lanes(g), lw::registers(g), register_bits(g) / g.bits}, bits_(g.bits) {}

  [[nodiscard]] int bits() const { return bits_; }

  /// The places in which one bit of slot, lane or register is set, in that order.
  [[nodiscard]] std::vector<Place> basis() const;
  /// The layout in which each place of `basis()` holds the element at the same position of `offsets`.
  [[nodiscard]] Layout layout(std::span<const Coord> offsets) const;
  /// The layout in which every place holds its entry of `elements`. Throws NoLayout, naming `what`, if none does.
  [[nodiscard]] Layout fit(std::span<const Coord> elements, std::string_view what) const;

 private:
  int bits_;
};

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
