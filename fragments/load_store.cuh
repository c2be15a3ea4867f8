// Fragments to and from shared tiles, by the ldmatrix or stmatrix form that the two layouts call for.
#pragma once

#include <lanewise/fragments/elements.cuh>
#include <lanewise/fragments/matrix_move_for.cuh>
#include <lanewise/ptx_atoms/matrix_moves.cuh>

namespace lw {
namespace detail {

/// Calls `move(wrapper, first_register, address)` for each instruction that `Count` fragments, `Step` apart, need.
template <Family Which, class AnyFragment, int Count, Coord Step, SharedTile Tile, class Move>
LW_DEVICE void for_each_matrix_move(SharedView<Tile> view, Move&& move) {
  constexpr Geometry geometry = AnyFragment::geometry;
  static_assert(Tile.type == AnyFragment::type, "The tile's element type is not the fragment's.");
  static_assert(moves_as_matrices(geometry, Tile),
                "ldmatrix and stmatrix cannot move this fragment with this tile: they need 16-byte rows, and transpose "
                "16-bit elements only. Change the tile's order, or use gather and for_each.");
  constexpr int total = Count * AnyFragment::size;
  constexpr Form form = matrix_move_for(Which, geometry, Tile, total);
  constexpr Layout layout = layout_of(geometry);
  constexpr SharedTile tile = Tile;
  constexpr Coord step = Step;
  const auto block_of = [&](int reg) { return step * (reg / AnyFragment::size) + layout.reg(reg % AnyFragment::size); };

  const int lane = lane_index<lanes(geometry)>();
  const Coord line = layout.lane(lane & ~(warp_lanes - 1)) + tile.coord(lane % 8, 0);
#pragma unroll
  for (int first = 0; first < total; first += form.count) {
    Coord block = block_of(first);
#pragma unroll
    for (int i = 1; i < form.count; ++i) block = lane / 8 % form.count == i ? block_of(first + i) : block;
    move(Instruction<form>{}, first, view.address(line + block));
  }
}

}  // namespace detail

/// Loads fragments whose origins are `Step` apart, the first at the view's. Small fragments share an ldmatrix.
template <Coord Step, class AnyFragment, int Count, SharedTile Tile>
LW_DEVICE void load(AnyFragment (&fragments)[Count], SharedView<Tile> view) {
  constexpr int size = AnyFragment::size;
  detail::for_each_matrix_move<Family::ldmatrix, AnyFragment, Count, Step>(
      view, [&]<class Load>(Load, int first, SharedAddress address) {
        typename Load::D loaded;
        Load::run(loaded, address);
#pragma unroll
        for (int i = 0; i < Load::D::size; ++i) fragments[(first + i) / size].reg[(first + i) % size] = loaded.reg[i];
      });
}

template <class AnyFragment, SharedTile Tile>
LW_DEVICE AnyFragment load(SharedView<Tile> view) {
  AnyFragment fragments[1];
  load<Coord{}>(fragments, view);
  return fragments[0];
}

/// Stores a fragment of packed elements by stmatrix, from sm_90 on.
template <class AnyFragment, SharedTile Tile>
LW_DEVICE void store(SharedView<Tile> view, const AnyFragment& fragment) {
  detail::for_each_matrix_move<Family::stmatrix, AnyFragment, 1, Coord{}>(
      view, [&]<class Store>(Store, int first, SharedAddress address) {
        typename Store::D stored;
#pragma unroll
        for (int i = 0; i < Store::D::size; ++i) stored.reg[i] = fragment.reg[first + i];
        Store::run(address, stored);
      });
}

}  // namespace lw
