// The order in which tiles are visited, and the even split of their stages.
#pragma once

#include <lanewise/gemm/config/memory.cuh>
#include <lanewise/gemm/config/params.cuh>
#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::gemm {

/// `total` steps dealt into `parts` runs, none empty, whose lengths differ by at most one.
class EvenSplit {
 public:
  LW_HD constexpr EvenSplit(int total, int parts) : least_(total / parts), longer_(total % parts) {}

  [[nodiscard]] LW_HD constexpr int begin(int part) const { return part * least_ + (part < longer_ ? part : longer_); }
  [[nodiscard]] LW_HD constexpr int owner(int step) const {
    return step < longer_ * (least_ + 1) ? step / (least_ + 1) : (step - longer_) / least_;
  }

 private:
  int least_;
  int longer_;
};

/// A block's first loads wait for its tile's place, and a reciprocal is much quicker than a division.
LW_HD constexpr Word quotient(Word dividend, Word divisor) {
#ifdef __CUDA_ARCH__
  if (!__builtin_is_constant_evaluated() && dividend < 1U << 19) {
    return static_cast<Word>(__fdividef(static_cast<float>(dividend) + 0.5F, static_cast<float>(divisor)));
  }
#endif
  return dividend / divisor;
}

/// Down each column of a band, then across it. Bands alternate direction, so each starts on columns still in L2.
/// Batches follow one another.
class TileOrder {
 public:
  LW_HD constexpr TileOrder(const Tile& tile, int m, int n, int batches = 1)
      : tile_(tile),
        rows_(ceil_div<Word>(m, tile.block.m * tile.cluster.m)),
        cols_(ceil_div<Word>(n, tile.block.n * tile.cluster.n)),
        batches_(batches) {}

  /// Cluster-sized tiles: down a batch, across it, and in all.
  [[nodiscard]] LW_HD constexpr int rows() const { return static_cast<int>(rows_); }
  [[nodiscard]] LW_HD constexpr int cols() const { return static_cast<int>(cols_); }
  [[nodiscard]] LW_HD constexpr int count() const { return static_cast<int>(rows_ * cols_ * batches_); }

  /// The first element of the part of a batch's tile `index` that block `rank` of the cluster computes.
  [[nodiscard]] LW_HD constexpr Coord origin(int index, int rank) const {
    const auto band_rows = static_cast<Word>(tile_.band / tile_.cluster.m);
    const Word band = rows_ <= band_rows ? 0 : quotient(index, cols_) / band_rows;
    const Word first_row = band * band_rows;
    const Word within = static_cast<Word>(index) - first_row * cols_;
    const Word height = rows_ - first_row < band_rows ? rows_ - first_row : band_rows;
    const Word across = quotient(within, height);
    return origin_at(first_row + within - across * height, band % 2 == 0 ? across : cols_ - 1 - across, rank);
  }

  /// All of the sum of tile `index`, counted over every batch.
  [[nodiscard]] LW_HD constexpr Work work(int index, int rank, int k) const {
    const Word batch = batches_ == 1 ? 0 : static_cast<Word>(index) / (rows_ * cols_);
    return {origin(index - static_cast<int>(batch * rows_ * cols_), rank), 0, k, static_cast<int>(batch)};
  }

  /// The same, with tiles counted row by row.
  [[nodiscard]] LW_HD constexpr Work row_major_work(int index, int rank, int k) const {
    const Word line = static_cast<Word>(index) / cols_;
    return {origin_at(line % rows_, static_cast<Word>(index) % cols_, rank), 0, k, static_cast<int>(line / rows_)};
  }

  LW_HD static constexpr Coord place_in_cluster(Cluster cluster, int rank) {
    return {rank % cluster.m, rank / cluster.m % cluster.n};
  }
  LW_HD static constexpr int rank_at(Cluster cluster, Coord place) { return place.row + place.col * cluster.m; }

 private:
  [[nodiscard]] LW_HD constexpr Coord origin_at(Word down, Word right, int rank) const {
    const Coord place = place_in_cluster(tile_.cluster, rank);
    return {(static_cast<int>(down) * tile_.cluster.m + place.row) * tile_.block.m,
            (static_cast<int>(right) * tile_.cluster.n + place.col) * tile_.block.n};
  }

  Tile tile_;
  Word rows_;
  Word cols_;
  Word batches_;
};

}  // namespace lw::gemm
