// A layout says which lane, register and slot hold which element. It is a value, linear over GF(2): each bit of
// those three indices contributes a fixed offset, by XOR, to the element's coordinate.
#pragma once

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw {

struct Coord {
  int row = 0;
  int col = 0;
  int matrix = 0;  ///< Which of several, where one instruction computes or moves several.

  constexpr bool operator==(const Coord&) const = default;
  LW_HD constexpr Coord operator^(Coord other) const {
    return {row ^ other.row, col ^ other.col, matrix ^ other.matrix};
  }
  LW_HD constexpr Coord operator+(Coord other) const {
    return {row + other.row, col + other.col, matrix + other.matrix};
  }
  LW_HD constexpr Coord operator*(int times) const { return {row * times, col * times, matrix * times}; }
};

LW_HD constexpr Coord row(int offset) { return {offset, 0, 0}; }
LW_HD constexpr Coord col(int offset) { return {0, offset, 0}; }
LW_HD constexpr Coord matrix(int offset) { return {0, 0, offset}; }

/// One of a layout's three indices.
struct Axis {
  static constexpr int most_bits = 7;
  Coord basis[most_bits] = {};  ///< What each bit adds. A bit that adds nothing is a selector's.
  int bits = 0;
  int size = 1;      ///< Indices run below this. It is no power of two for the registers of, say, wgmma's n = 24.
  int selected = 0;  ///< The value that the selector's bits have in the indices that hold anything.

  constexpr Axis() = default;
  template <class... Rest>
  LW_HD constexpr Axis(Coord first, Rest... rest)  // NOLINT(google-explicit-constructor)
      : basis{first, rest...}, bits(1 + sizeof...(rest)), size(1 << bits) {}

  constexpr bool operator==(const Axis&) const = default;

  LW_HD constexpr Axis& push(Coord offset) {
    basis[bits++] = offset;
    size = 1 << bits;
    return *this;
  }

  /// Adds bits that count along `step`, `count` times.
  LW_HD constexpr Axis& extend(Coord step, int count) {
    const int before = size;
    for (int times = 1; times < count; times *= 2) push(step * times);
    size = before * count;
    return *this;
  }

  [[nodiscard]] LW_HD constexpr int selector_mask() const {
    int mask = 0;
    for (int bit = 0; bit < bits; ++bit) mask |= basis[bit] == Coord{} ? 1 << bit : 0;
    return mask;
  }

  [[nodiscard]] LW_HD constexpr bool holds(int index) const { return (index & selector_mask()) == selected; }

  LW_HD constexpr Coord operator()(int index) const {
    Coord sum;
#pragma unroll
    for (int bit = 0; bit < most_bits; ++bit) sum = sum ^ (basis[bit] * ((index >> bit) & 1));
    return sum;
  }
};

/// Where an element lives. `slot` counts elements from the register's low bits.
struct Place {
  int lane = 0;
  int reg = 0;
  int slot = 0;
  constexpr bool operator==(const Place&) const = default;
};

struct Layout {
  Axis slot;
  Axis reg;
  Axis lane;

  constexpr bool operator==(const Layout&) const = default;

  LW_HD constexpr Coord operator()(int lane_index, int reg_index, int slot_index) const {
    return lane(lane_index) ^ reg(reg_index) ^ slot(slot_index);
  }
  LW_HD constexpr Coord operator()(Place place) const { return (*this)(place.lane, place.reg, place.slot); }

  /// False for the lanes and bytes that a selector leaves out.
  [[nodiscard]] LW_HD constexpr bool holds(Place place) const {
    return lane.holds(place.lane) && slot.holds(place.slot);
  }

  /// Calls `visit(place, coord)` for every element, by lane, then register, then slot.
  template <class Visit>
  constexpr void each(Visit&& visit) const {
    for (int l = 0; l < lane.size; ++l) {
      if (!lane.holds(l)) continue;
      for (int r = 0; r < reg.size; ++r) {
        const Coord base = lane(l) ^ reg(r);
        for (int s = 0; s < slot.size; ++s) {
          if (slot.holds(s)) visit(Place{l, r, s}, base ^ slot(s));
        }
      }
    }
  }

  /// The place that holds `element`, or lane -1 if none does.
  [[nodiscard]] constexpr Place owner(Coord element) const {
    Place found{-1, 0, 0};
    each([&](Place place, Coord at) {
      if (at == element) found = place;
    });
    return found;
  }
};

}  // namespace lw
