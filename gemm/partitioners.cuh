// Which tiles each block computes. Grids and clusters are one-dimensional.
#pragma once

#include <lanewise/gemm/config/tile_order.cuh>
#include <lanewise/gemm/kernel.cuh>

namespace lw::gemm {

/// Where this block stands in the grid.
template <Tile T>
struct GridPlace {
  static LW_DEVICE Word blocks() {
    constexpr Word count = T.cluster.size();
    return count;
  }
  static LW_DEVICE int cluster() { return static_cast<int>(blockIdx.x / blocks()); }
  static LW_DEVICE int clusters() { return static_cast<int>(gridDim.x / blocks()); }
  static LW_DEVICE int rank() { return static_cast<int>(blockIdx.x % blocks()); }
  static LW_DEVICE TileOrder order(const Params& params) {
    constexpr Tile tile = T;
    return {tile, params.m, params.n, params.batches};
  }

  /// All of this block's part of tile `index`.
  static LW_DEVICE Work work(const Params& params, int index) {
    if (order(params).has(params.bands)) return order(params).quick_work(index, rank(), params.k, params.bands);
    constexpr Tile tile = T;
    int m = params.m;
    asm volatile(""
                 : "+r"(m));  // Otherwise the compiler would start the divisions before it knows that they are needed.
    return TileOrder(tile, m, params.n, params.batches).work(index, rank(), params.k, params.bands);
  }

  /// Stages in a whole tile's sum.
  static LW_DEVICE int steps(const Params& params) {
    constexpr int depth = T.block.k;
    return ceil_div(params.k, depth);
  }

  /// The stages `first` to `last` of `work`, whose sums go to cluster slot `slot`.
  static LW_DEVICE Work part_of(Work work, int first, int last, int slot) {
    constexpr int depth = T.block.k;
    work.k_begin = first * depth;
    work.k_end = min(last * depth, work.k_end);
    work.slot = slot_of(slot, static_cast<int>(blocks()), rank());
    return work;
  }
};

/// The grid has a block for every tile, row by row.
template <Tile T>
struct Plain {
  template <class Visit>
  static LW_DEVICE void for_each(const Params& params, Visit&& visit) {
    using Place = GridPlace<T>;
    visit(Place::order(params).row_major_work(Place::cluster(), Place::rank(), params.k));
  }
};

/// The grid has a block for every tile, in bands, so that blocks which run together find their loads in L2.
template <Tile T>
struct Grouped {
  template <class Visit>
  static LW_DEVICE void for_each(const Params& params, Visit&& visit) {
    using Place = GridPlace<T>;
    visit(Place::work(params, Place::cluster()));
  }
};

/// The grid fits on the GPU at once, and clusters take tiles in turn, so one tile's loads overlap the last one's
/// stores.
template <Tile T>
struct Persistent {
  template <class Visit>
  static LW_DEVICE void for_each(const Params& params, Visit&& visit) {
    using Place = GridPlace<T>;
    const TileOrder order = Place::order(params);
    for (int index = Place::cluster(); index < order.count(); index += Place::clusters()) {
      visit(Place::work(params, index));
    }
  }
};

}  // namespace lw::gemm
