// wgmma's matrix descriptors: their bits, the addresses that they mean, and the descriptor of a tile.
#pragma once

#include <lanewise/fragments/shared_tile.cuh>

namespace lw {

/// Addresses and offsets are held in units of 2^`descriptor_unit_bits` bytes.
inline constexpr int descriptor_unit_bits = 4;
static_assert(1 << descriptor_unit_bits == chunk_bytes);
inline constexpr Word descriptor_field_mask = 0x3fff;

/// An address or an offset, as a descriptor holds it.
LW_HD constexpr Word descriptor_field(Word bytes) {
  return (bytes & (((descriptor_field_mask + 1) << descriptor_unit_bits) - 1)) >> descriptor_unit_bits;
}

/// Addresses and offsets are in bytes, and multiples of 16.
struct Descriptor {
  int start = 0;
  int leading_offset = 0;           ///< The ISA's LBO.
  int stride_offset = 0;            ///< The ISA's SBO.
  int base_offset = 0;              ///< The 128-byte line, modulo 8, at which the swizzle's pattern starts.
  int swizzle_bytes = chunk_bytes;  ///< 32, 64 or 128; 16 for none.

  static constexpr int base_offsets = 8;
  static constexpr int base_offset_bytes = widest_swizzle_period / base_offsets;

  constexpr bool operator==(const Descriptor&) const = default;

  /// The field that names the swizzle.
  [[nodiscard]] LW_HD constexpr Word mode() const { return (4 - hardware_swizzle(swizzle_bytes).bits) % 4; }

  [[nodiscard]] LW_HD constexpr DoubleWord encode() const {
    const auto field = [](int bytes) { return descriptor_field(static_cast<Word>(bytes)); };
    const Word high = field(stride_offset) | static_cast<Word>(base_offset & (base_offsets - 1)) << 17 | mode() << 30;
    return DoubleWord{high} << 32 | field(start) | field(leading_offset) << 16;
  }

  LW_HD static constexpr Descriptor decode(DoubleWord word) {
    const auto field = [word](int shift) {
      return static_cast<int>(word >> shift & descriptor_field_mask) << descriptor_unit_bits;
    };
    const auto mode = static_cast<int>(word >> 62);
    return {field(0), field(16), field(32), static_cast<int>(word >> 49 & (base_offsets - 1)),
            chunk_bytes << (4 - mode) % 4};
  }

  /// The bit address of the element at `mn` (A's row or B's column) and `k` (as stored, for a sparse A).
  [[nodiscard]] LW_HD constexpr int bit_address(Major major, int element_bits, int mn, int k) const {
    const int line = major == Major::k ? mn : k;
    const int bit = (major == Major::k ? k : mn) * element_bits;
    const bool exchanged = exchanges_offsets(major, swizzle_bytes);
    const int address = start + line / 8 * (exchanged ? leading_offset : stride_offset) + line % 8 * swizzle_bytes +
                        bit / 8 / swizzle_bytes * (exchanged ? stride_offset : leading_offset) +
                        bit / 8 % swizzle_bytes;
    const int pattern_start = base_offset * base_offset_bytes;
    return (hardware_swizzle(swizzle_bytes)(address - pattern_start) + pattern_start) * 8 + bit % 8;
  }

  /// SBO steps over eight lines and LBO over a slab, except in this one mode, where they trade roles.
  LW_HD static constexpr bool exchanges_offsets(Major major, int swizzle_bytes) {
    return major == Major::mn && swizzle_bytes == chunk_bytes;
  }
};

/// The base offset for a swizzled tile that starts at `address`.
LW_HD constexpr int base_offset_of(int address) {
  return address / Descriptor::base_offset_bytes % Descriptor::base_offsets;
}

/// Whether wgmma can read `tile`.
LW_HD constexpr bool is_describable(const SharedTile& tile) {
  return is_swizzle_width(tile.slab_bytes) && tile == tile.swizzled(tile.slab_bytes) && tile.lines() % 8 == 0;
}

/// `operand` is A, whose tile is M x K, or B, whose tile is K x N.
LW_HD constexpr Order order_of(Major major, Operand operand) {
  return (major == Major::k) == (operand == Operand::a) ? Order::row : Order::col;
}

LW_HD constexpr Major major_of(const SharedTile& tile, Operand operand) {
  return tile.order == order_of(Major::k, operand) ? Major::k : Major::mn;
}

/// The descriptor of the part of a describable tile that begins at `origin`, whose line is a multiple of 8.
LW_HD constexpr Descriptor descriptor_of(const SharedTile& tile, Operand operand, int base = 0, Coord origin = {}) {
  const int line_groups = 8 * tile.pitch;
  const bool exchanged = Descriptor::exchanges_offsets(major_of(tile, operand), tile.slab_bytes);
  return {.start = base + tile.unswizzled_offset(origin),
          .leading_offset = exchanged ? line_groups : tile.slab_stride(),
          .stride_offset = exchanged ? tile.slab_stride() : line_groups,
          .swizzle_bytes = tile.slab_bytes};
}

/// `view` as wgmma's A or B.
template <Operand Which, SharedTile Tile>
LW_HD constexpr SharedOperand<Tile.type, major_of(Tile, Which)> describe(SharedView<Tile> view) {
  static_assert(is_describable(Tile), "wgmma reads tiles made by swizzled(16, 32, 64 or 128), in groups of 8 lines.");
  constexpr SharedTile tile = Tile;
  constexpr DoubleWord fixed = descriptor_of(tile, Which).encode();
  // Adding the origin after the mask leaves one constant addition for each step of an unrolled loop.
  const Word low = static_cast<Word>(fixed) + descriptor_field(view.base.value) +
                   (static_cast<Word>(tile.unswizzled_offset(view.origin)) >> descriptor_unit_bits);
  return {fixed >> 32 << 32 | low};
}

}  // namespace lw
