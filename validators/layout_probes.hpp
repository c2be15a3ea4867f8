// The parts of layout discovery. They address registers by place alone, and never through the layout under test.
#pragma once

#include <lanewise/render/layout_finding.hpp>
#include <lanewise/validators/executor.hpp>

namespace lw::validators::detail {

/// The answers fit no layout.
struct NoLayout : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An operand's containers, numbered by lane, then register, then slot: the order of its register image.
class Places {
 public:
  explicit Places(const Geometry& g)
      : bits_(g.bits), slots_(register_bits(g) / g.bits), registers_(registers(g)), lanes_(lanes(g)) {}

  [[nodiscard]] int size() const { return lanes_ * registers_ * slots_; }
  [[nodiscard]] int bits() const { return bits_; }
  [[nodiscard]] int index(Place place) const { return (place.lane * registers_ + place.reg) * slots_ + place.slot; }
  [[nodiscard]] Place place(int index) const {
    return {index / slots_ / registers_, index / slots_ % registers_, index % slots_};
  }

  /// The places in which one bit of slot, lane or register is set, in that order.
  [[nodiscard]] std::vector<Place> basis() const;
  /// The layout in which each place of `basis()` holds the element at the same position of `offsets`.
  [[nodiscard]] Layout layout(std::span<const Coord> offsets) const;
  /// The layout in which every place holds its entry of `elements`. Throws NoLayout, naming `what`, if none does.
  [[nodiscard]] Layout fit(std::span<const Coord> elements, std::string_view what) const;

 private:
  int bits_;
  int slots_;
  int registers_;
  int lanes_;
};

/// Where one register's elements come from when an instruction other than the multiply loads it from memory.
struct Anchor {
  std::string by;
  Layout tile;  ///< Rows are lines of memory, and columns count elements along them.
};

/// Empty where the executor has no such instruction for this operand.
std::optional<Anchor> find_anchor(Executor& executor, const Form& form, Operand operand, int& trials);

KernelCode f64_anchor_kernel();

// Each fills in the finding's layouts, anchors and trials. They throw NoLayout, and whatever the executor throws.

void probe_matrix_move(Executor& executor, const Form& form, render::LayoutFinding& finding);

/// `names` decides only among numberings that neither the probes nor an anchor can tell apart.
void probe_multiply(Executor& executor, const Form& form, const FormLayouts& names, render::LayoutFinding& finding);

/// The metadata and the scale factors under `immediates`, given the layouts of A, B and D.
FormLayouts probe_side_operands(Executor& executor, const Form& form, const Immediates& immediates, FormLayouts layouts,
                                int& trials);

}  // namespace lw::validators::detail
