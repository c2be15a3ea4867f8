// The order of a register image: by lane, then register, then slot.
#pragma once

#include <lanewise/fragments/layouts.cuh>

namespace lw::validators {

struct ImageOrder {
  int lanes = 0;
  int registers = 0;
  int slots = 0;

  static ImageOrder of(const Layout& layout) { return {layout.lane.size, layout.reg.size, layout.slot.size}; }

  [[nodiscard]] int per_lane() const { return registers * slots; }
  [[nodiscard]] int size() const { return lanes * per_lane(); }
  [[nodiscard]] int within_lane(Place place) const { return place.reg * slots + place.slot; }
  [[nodiscard]] int index(Place place) const { return place.lane * per_lane() + within_lane(place); }
  [[nodiscard]] Place place(int index) const { return {index / per_lane(), index % per_lane() / slots, index % slots}; }
};

}  // namespace lw::validators
