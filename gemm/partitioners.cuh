// Which tiles each block computes. Grids and clusters are one-dimensional.
#pragma once

#include <lanewise/gemm/kernel.cuh>
#include <lanewise/gemm/tile_order.cuh>

namespace lw::gemm {

/// The grid has a block for every tile.
template <Tile T>
struct OneTileEach {
  template <class Visit>
  static LW_DEVICE void for_each(const Params& params, Visit&& visit) {
    constexpr Tile tile = T;
    constexpr Word blocks = tile.cluster.size();
    const TileOrder order(tile, params.m, params.n);
    visit(Work{order.origin(blockIdx.x / blocks, blockIdx.x % blocks), 0, params.k});
  }
};

/// The grid is as large as the GPU, and clusters take tiles in turn, so one tile's loads overlap the last one's stores.
template <Tile T>
struct Persistent {
  template <class Visit>
  static LW_DEVICE void for_each(const Params& params, Visit&& visit) {
    constexpr Tile tile = T;
    constexpr Word blocks = tile.cluster.size();
    const TileOrder order(tile, params.m, params.n);
    for (int index = blockIdx.x / blocks; index < order.count(); index += gridDim.x / blocks) {
      visit(Work{order.origin(index, blockIdx.x % blocks), 0, params.k});
    }
  }
};

}  // namespace lw::gemm
