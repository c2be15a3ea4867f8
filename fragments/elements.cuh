// The elements of a fragment, by their coordinates.
#pragma once

#include <lanewise/fragments/layouts.cuh>

namespace lw {

/// This thread's index among the `Count` that share a fragment. Blocks are one-dimensional, or whole warps wide.
template <int Count = warp_lanes>
LW_DEVICE int lane_index() {
  const unsigned thread = Count == warp_lanes ? threadIdx.x : threadIdx.x + blockDim.x * threadIdx.y;
  return static_cast<int>(thread % Count);
}

/// Calls `visit(coord, element)` for each element that this lane holds. The element is a reference to its register
/// where it fills one (f32, s32, f64, tf32), and otherwise a copy of its bits.
template <class AnyFragment, class Visit>
LW_DEVICE void for_each(AnyFragment& fragment, Visit&& visit) {
  constexpr Geometry geometry = AnyFragment::geometry;
  constexpr Layout layout = layout_of(geometry);
  static_assert(layout.lane.selector_mask() == 0 && layout.slot.selector_mask() == 0,
                "Which lanes hold this operand depends on a selector: use layout_of(geometry, immediates).");
  const Coord mine = layout.lane(lane_index<lanes(geometry)>());
#pragma unroll
  for (int r = 0; r < AnyFragment::size; ++r) {
    // The three indices set different bits, so + equals ^ here, and it folds into an address's constant offset.
    const Coord first = mine + layout.reg(r);
    if constexpr (layout.slot.size == 1) {
      visit(first, fragment.reg[r]);
    } else {
#pragma unroll
      for (int s = 0; s < layout.slot.size; ++s) {
        visit(first + layout.slot(s), fragment.reg[r] >> s * geometry.bits & ((Word{1} << geometry.bits) - 1));
      }
    }
  }
}

/// The fragment whose element at each coordinate is `element(coord)`: a value for f32, s32 and f64, else its bits.
template <class AnyFragment, class Element>
LW_DEVICE AnyFragment gather(Element&& element) {
  constexpr Geometry geometry = AnyFragment::geometry;
  AnyFragment fragment{};
  if constexpr (geometry.bits >= 32) {
    for_each(fragment, [&](Coord at, auto& reg) { reg = element(at); });
  } else {
    constexpr int slots = 32 / geometry.bits;
    int index = 0;
    for_each(fragment, [&](Coord at, Word) {
      const Word value = static_cast<Word>(element(at)) & ((Word{1} << geometry.bits) - 1);
      fragment.reg[index / slots] |= value << index % slots * geometry.bits;
      ++index;
    });
  }
  return fragment;
}

}  // namespace lw
