// Where each element of a tile lies in shared memory.
#pragma once

#include <lanewise/fragments/layout.cuh>
#include <lanewise/ptx_atoms/registers.cuh>

namespace lw {

/// The unit that swizzles move, ldmatrix reads and descriptors count in.
inline constexpr int chunk_bytes = 16;

/// XORs `bits` address bits, from bit `from` up, into the chunk's index.
struct Swizzle {
  int bits = 0;
  int from = 7;

  constexpr bool operator==(const Swizzle&) const = default;
  LW_HD constexpr int operator()(int address) const {
    return address ^ (((address >> from) & ((1 << bits) - 1)) * chunk_bytes);
  }
  /// The span within which chunks trade places.
  [[nodiscard]] LW_HD constexpr int bytes() const { return chunk_bytes << bits; }
  /// The pattern repeats after this many bytes, and a tile must start at a multiple of it.
  [[nodiscard]] LW_HD constexpr int period() const { return bits == 0 ? chunk_bytes : 1 << (from + bits); }
};

/// The swizzle that TMA and wgmma call 32B, 64B or 128B. 16 bytes or fewer is none.
LW_HD constexpr Swizzle hardware_swizzle(int bytes) {
  Swizzle swizzle;
  while (swizzle.bytes() < bytes) ++swizzle.bits;
  return swizzle;
}

inline constexpr int widest_swizzle_bytes = 128;
/// A tile that starts at a multiple of this suits any of them.
inline constexpr int widest_swizzle_period = hardware_swizzle(widest_swizzle_bytes).period();

/// Whether the hardware has a swizzle of this span. One chunk stands for none.
LW_HD constexpr bool is_swizzle_width(int bytes) {
  return bytes <= widest_swizzle_bytes && hardware_swizzle(bytes).bytes() == bytes;
}

/// A tile is a stack of lines: its rows if `order` is row, else its columns. Lines longer than `slab_bytes` are cut
/// into slabs that follow one another, which is what side-by-side TMA boxes produce.
struct SharedTile {
  int rows = 0;
  int cols = 0;
  Type type = Type::none;
  Order order = Order::row;
  int slab_bytes = 0;
  int pitch = 0;  ///< Bytes from one line of a slab to the next.
  Swizzle swizzle;

  constexpr bool operator==(const SharedTile&) const = default;

  [[nodiscard]] LW_HD constexpr int lines() const { return order == Order::row ? rows : cols; }
  [[nodiscard]] LW_HD constexpr int line_elements() const { return order == Order::row ? cols : rows; }
  [[nodiscard]] LW_HD constexpr int line_bytes() const { return line_elements() * bits(type) / 8; }
  [[nodiscard]] LW_HD constexpr int slabs() const { return ceil_div(line_bytes(), slab_bytes); }
  [[nodiscard]] LW_HD constexpr int slab_stride() const { return lines() * pitch; }
  [[nodiscard]] LW_HD constexpr int bytes() const { return slabs() * slab_stride(); }

  /// The coordinate of the element `along` places into line `line`.
  [[nodiscard]] LW_HD constexpr Coord coord(int line, int along) const {
    return order == Order::row ? Coord{line, along} : Coord{along, line};
  }

  /// The byte that would hold `at` without the swizzle. Descriptors start from this.
  [[nodiscard]] LW_HD constexpr int unswizzled_offset(Coord at) const {
    const auto line = static_cast<Word>(order == Order::row ? at.row : at.col);
    const auto along = static_cast<Word>(order == Order::row ? at.col : at.row);
    const Word byte = bits(type) >= 8 ? along * (bits(type) / 8) : along * bits(type) / 8;
    if (slabs() == 1) return static_cast<int>(line * pitch + byte);
    return static_cast<int>(byte / slab_bytes * slab_stride() + line * pitch + byte % slab_bytes);
  }

  /// The byte that holds `at`, from the start of the tile.
  [[nodiscard]] LW_HD constexpr int offset(Coord at) const { return swizzle(unswizzled_offset(at)); }

  [[nodiscard]] LW_HD constexpr SharedTile padded(int extra_bytes) const {
    SharedTile tile = *this;
    tile.pitch += extra_bytes;
    return tile;
  }

  /// The arrangement that TMA writes and wgmma reads: slabs `width` bytes wide (16, 32, 64 or 128), swizzled to match.
  [[nodiscard]] LW_HD constexpr SharedTile swizzled(int width) const {
    SharedTile tile = *this;
    tile.slab_bytes = tile.pitch = width;
    tile.swizzle = hardware_swizzle(width);
    return tile;
  }
};

/// A dense tile, with no padding and no swizzle.
LW_HD constexpr SharedTile shared_tile(int rows, int cols, Type type, Order order = Order::row) {
  SharedTile tile{.rows = rows, .cols = cols, .type = type, .order = order};
  tile.slab_bytes = tile.pitch = tile.line_bytes();
  return tile;
}

/// A tile at an address, seen from one of its elements. `base` is a multiple of the swizzle's period.
template <SharedTile Tile>
struct SharedView {
  SharedAddress base;
  Coord origin;

  [[nodiscard]] LW_HD constexpr SharedView at(int row_offset, int col_offset) const {
    return {base, origin + Coord{row_offset, col_offset}};
  }
  [[nodiscard]] LW_HD constexpr SharedAddress address(Coord at = {}) const {
    constexpr SharedTile tile = Tile;
    return base + tile.offset(origin + at);
  }
};

}  // namespace lw
