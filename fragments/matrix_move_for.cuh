// Which ldmatrix or stmatrix form carries a fragment between its registers and a shared tile.
#pragma once

#include <lanewise/fragments/layouts.cuh>
#include <lanewise/fragments/shared_tile.cuh>

namespace lw {
namespace detail {

/// Whether each register is a block of 8 lines by 16 bytes, with the lines being rows or columns as `order` says.
LW_HD constexpr bool registers_are_blocks(const Geometry& geometry, Order order) {
  if (geometry.bits > 32) return false;
  const int per_register = 32 / geometry.bits;
  const Layout rows = quad_rows(8, 4 * per_register, per_register, per_register);
  const Layout block = order == Order::row ? rows : transposed(rows);
  const Layout layout = layout_of(geometry);
  for (int bit = 0; bit < block.lane.bits; ++bit) {
    if (layout.lane.basis[bit] != block.lane.basis[bit]) return false;
  }
  return layout.slot == block.slot;
}

}  // namespace detail

LW_HD constexpr bool moves_as_matrices(const Geometry& geometry, const SharedTile& tile) {
  const Order across = tile.order == Order::row ? Order::col : Order::row;
  return tile.pitch % chunk_bytes == 0 && geometry.bits == bits(tile.type) &&
         (detail::registers_are_blocks(geometry, tile.order) ||
          (geometry.bits == 16 && detail::registers_are_blocks(geometry, across)));
}

/// The widest form of `family` that moves `register_count` registers of a geometry that `moves_as_matrices`.
LW_HD constexpr Form matrix_move_for(Family family, const Geometry& geometry, const SharedTile& tile,
                                     int register_count) {
  int count = 4;
  while (register_count % count != 0) count /= 2;
  const bool trans = !detail::registers_are_blocks(geometry, tile.order);
  return {.family = family, .shape = {8, 8}, .d = Type::b16, .count = count, .trans = trans};
}

}  // namespace lw
