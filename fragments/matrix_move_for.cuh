// Which ldmatrix or stmatrix form carries a fragment between its registers and a shared tile.
#pragma once

#include <lanewise/fragments/layouts.cuh>
#include <lanewise/fragments/shared_tile.cuh>

namespace lw {
namespace detail {

/// Whether each register is a block of 8 lines by 16 bytes, with the lines being rows or columns as `order` says.
LW_HD constexpr bool registers_are_blocks(const Layout& layout, int element_bits, Order order) {
  if (element_bits > 32) return false;
  const int per_register = 32 / element_bits;
  const Layout rows = quad_rows(8, 4 * per_register, per_register, per_register);
  const Layout block = order == Order::row ? rows : transposed(rows);
  for (int bit = 0; bit < block.lane.bits; ++bit) {
    if (layout.lane.basis[bit] != block.lane.basis[bit]) return false;
  }
  return layout.slot == block.slot;
}

/// Whether ldmatrix.trans and stmatrix.trans carry a fragment of the tile's type.
LW_HD constexpr bool moves_transposed(const Layout& layout, const SharedTile& tile) {
  const Order across = tile.order == Order::row ? Order::col : Order::row;
  return bits(tile.type) == 16 && tile.pitch % chunk_bytes == 0 && registers_are_blocks(layout, 16, across);
}

}  // namespace detail

LW_HD constexpr bool moves_as_matrices(const Geometry& geometry, const SharedTile& tile) {
  const Layout layout = layout_of(geometry);
  return tile.pitch % chunk_bytes == 0 && geometry.bits == bits(tile.type) &&
         (detail::registers_are_blocks(layout, geometry.bits, tile.order) || detail::moves_transposed(layout, tile));
}

/// The widest form of `family` that moves `register_count` registers of a geometry that `moves_as_matrices`.
LW_HD constexpr Form matrix_move_for(Family family, const Geometry& geometry, const SharedTile& tile,
                                     int register_count) {
  int count = 4;
  while (register_count % count != 0) count /= 2;
  const bool trans = detail::moves_transposed(layout_of(geometry), tile);
  return {.family = family, .shape = {8, 8}, .d = Type::b16, .count = count, .trans = trans};
}

}  // namespace lw
