// The order in which clusters take the tiles of D.
#pragma once

#include <lanewise/gemm/config.cuh>

namespace lw::gemm {

/// Down each column of a band, then across it. Bands alternate direction, so each starts on columns still in L2.
class TileOrder {
 public:
  LW_HD constexpr TileOrder(const Tile& tile, int m, int n)
      : tile_(tile),
        rows_(ceil_div<Word>(m, tile.block.m * tile.cluster.m)),
        cols_(ceil_div<Word>(n, tile.block.n * tile.cluster.n)) {}

  /// Cluster-sized tiles.
  [[nodiscard]] LW_HD constexpr int count() const { return static_cast<int>(rows_ * cols_); }

  /// The first element of the part of tile `index` that block `rank` of the cluster computes.
  [[nodiscard]] LW_HD constexpr Coord origin(int index, int rank) const {
    const auto band_rows = static_cast<Word>(tile_.band / tile_.cluster.m);
    const Word band = static_cast<Word>(index) / cols_ / band_rows;
    const Word first_row = band * band_rows;
    const Word within = static_cast<Word>(index) - first_row * cols_;
    const Word height = rows_ - first_row < band_rows ? rows_ - first_row : band_rows;
    const Word across = within / height;
    const auto down = static_cast<int>(first_row + within % height);
    const auto right = static_cast<int>(band % 2 == 0 ? across : cols_ - 1 - across);
    const Coord place = place_in_cluster(tile_.cluster, rank);
    return {(down * tile_.cluster.m + place.row) * tile_.block.m,
            (right * tile_.cluster.n + place.col) * tile_.block.n};
  }

  LW_HD static constexpr Coord place_in_cluster(Cluster cluster, int rank) {
    return {rank % cluster.m, rank / cluster.m % cluster.n};
  }

 private:
  Tile tile_;
  Word rows_;
  Word cols_;
};

}  // namespace lw::gemm
