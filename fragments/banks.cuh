// Whether a fragment moves to and from a shared tile without bank conflicts.
#pragma once

#include <lanewise/fragments/matrix_move_for.cuh>
#include <lanewise/fragments/wavefronts.cuh>

namespace lw {
namespace detail {

/// Counts a lane's elements by slot, then by register.
LW_HD constexpr Coord lane_element(const Layout& layout, int index) {
  return layout.reg(index / layout.slot.size) ^ layout.slot(index % layout.slot.size);
}

/// How many of a lane's elements follow one another in a line of the tile, so that one access takes them all.
LW_HD constexpr int vector_elements(const Layout& layout, const SharedTile& tile) {
  const int per_lane = layout.slot.size * layout.reg.size;
  int count = 1;
  for (; count < per_lane && lane_element(layout, count) == tile.coord(0, count); count *= 2) {
    const int doubled_bits = 2 * count * bits(tile.type);
    if (doubled_bits > 8 * chunk_bytes || tile.pitch * 8 % doubled_bits != 0) break;
  }
  return count;
}

LW_HD constexpr Coord extent(const Layout& layout) {
  Coord last;
  const Axis axes[] = {layout.slot, layout.reg, layout.lane};
  for (const Axis& axis : axes) {
    for (const Coord offset : axis.basis) last = {last.row | offset.row, last.col | offset.col};
  }
  return last + Coord{1, 1};
}

}  // namespace detail

/// Whether a fragment moves between its registers and every place in `tile` without a conflict. It is taken to move
/// by ldmatrix.trans where that applies, and otherwise by the widest accesses that the tile allows, which for whole
/// registers touch the same words as ldmatrix does.
LW_HD constexpr bool conflict_free(const Layout& layout, const SharedTile& tile) {
  const bool trans = detail::moves_transposed(layout, tile);
  const int step = trans ? layout.slot.size : detail::vector_elements(layout, tile);
  WarpAccess access{AccessKind::store, ceil_div(step * bits(tile.type), 8)};
  if (trans) access = {AccessKind::matrix, chunk_bytes, 0xff};
  Coord of_lane[warp_lanes];
  for (int lane = 0; lane < warp_lanes; ++lane) of_lane[lane] = trans ? tile.coord(lane % 8, 0) : layout.lane(lane);

  // Further warps of a warpgroup repeat the first one's pattern lower down.
  Layout warp = layout;
  for (int bit = 0; bit < Axis::most_bits; ++bit) {
    if (1 << bit >= warp_lanes) warp.lane.basis[bit] = {};
  }
  const Coord size = detail::extent(warp);
  const int across = ceil_div(tile.cols, size.col);
  for (int place = 0; place < ceil_div(tile.rows, size.row) * across; ++place) {
    const Coord origin{place / across * size.row, place % across * size.col};
    for (int index = 0; index < layout.slot.size * layout.reg.size; index += step) {
      const Coord first = detail::lane_element(layout, index);
      for (int lane = 0; lane < warp_lanes; ++lane)
        access.address[lane] = tile.offset(origin + (first ^ of_lane[lane]));
      if (!conflict_free(access)) return false;
    }
  }
  return true;
}

}  // namespace lw
