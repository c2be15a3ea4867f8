#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/fragments/banks.cuh>

/// Access patterns on a tile, and the search for a layout without conflicts.
namespace lw::render {

/// XORs `bits` address bits, from bit `base + shift` up, into those from bit `base` up. It is CuTe's Swizzle<B, M, S>
/// on byte addresses; those of TMA and wgmma have base 4 and shift 3.
struct XorSwizzle {
  int bits = 0;
  int base = 4;
  int shift = 3;

  bool operator==(const XorSwizzle&) const = default;
  [[nodiscard]] int mask() const { return ((1 << bits) - 1) << base; }
  int operator()(int address) const { return address ^ (address >> shift & mask()); }
};

/// Reads "none", "32", "64", "128" or "B,M,S".
XorSwizzle parse_xor_swizzle(std::string_view text);

/// What the user says about an access. Whatever is left out takes the instruction's usual value.
struct BankQuery {
  std::string instruction = "ldmatrix";  ///< "load", "store", or an ldmatrix, stmatrix or cp.async form, however short.
  std::optional<int> bytes;
  std::optional<int> lanes_per_row;
  int stride = wavefront_bytes;
  int padding = 0;  ///< Bytes between rows, beyond the stride, that are never accessed.
  XorSwizzle swizzle;
  std::vector<int> addresses;  ///< One for each active lane, in place of the tile.
};

struct BankAnswer {
  BankQuery query;
  WarpAccess access;  ///< At the worst place in the tile.
  // For a tile with conflicts, where there is such a cure.
  std::optional<int> padding;         ///< The least bytes to add to the stride, with no swizzle.
  std::optional<XorSwizzle> swizzle;  ///< The narrowest swizzle, with no padding.
};

/// Throws BadInput for an access that the hardware would refuse.
BankAnswer answer(const BankQuery& query);

}  // namespace lw::render
