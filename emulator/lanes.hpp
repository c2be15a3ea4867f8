// Sets of a warp's lanes.
#pragma once

#include <bit>
#include <cstdint>
#include <string>

namespace lw::emulator {

using Mask = std::uint32_t;
inline constexpr Mask all_lanes = ~Mask{0};
constexpr Mask lane_bit(int lane) { return Mask{1} << lane; }
constexpr bool has_lane(Mask mask, int lane) { return (mask >> lane & 1) != 0; }
constexpr int first_lane(Mask mask) { return std::countr_zero(mask); }

/// `for (int lane : Lanes{mask})`.
struct Lanes {
  Mask rest = 0;
  [[nodiscard]] Lanes begin() const { return *this; }
  [[nodiscard]] static Lanes end() { return {}; }
  int operator*() const { return first_lane(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const Lanes&) const = default;
};

/// "lanes 20-31".
std::string lanes_text(Mask lanes);

}  // namespace lw::emulator
