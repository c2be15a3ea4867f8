// From what each place of an operand holds to a layout.
#pragma once

#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include <lanewise/validators/image_order.hpp>

namespace lw::validators::detail {

/// The answers fit no layout.
struct NoLayout : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An operand's containers, and the layouts that can be built from what they hold.
class Places : public ImageOrder {
 public:
  explicit Places(const Geometry& g)
      : ImageOrder{lw::lanes(g), lw::registers(g), register_bits(g) / g.bits}, bits_(g.bits) {}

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

}  // namespace lw::validators::detail
