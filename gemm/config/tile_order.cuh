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

/// Down each column of a band, then across it. Bands alternate direction, so each starts on columns still in L2.
/// They are made about equally tall. Batches follow one another.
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

  /// In cluster-sized tiles. The last band may be shorter.
  [[nodiscard]] LW_HD constexpr Word band_height() const {
    const Word wanted = tile_.band / tile_.cluster.m;
    const Word bands = (rows_ + wanted / 2) / wanted;
    return bands <= 1 ? rows_ : ceil_div(rows_, bands);
  }

  /// They have only a height for several batches, and for more tiles than a reciprocal divides exactly.
  [[nodiscard]] LW_HD constexpr Bands bands() const {
    const Word height = band_height();
    if (batches_ != 1 || rows_ == 0 || cols_ == 0 || DoubleWord{rows_} * cols_ >= 1 << 15) return {rows_, height};
    const auto by = [](Word divisor) { return ceil_div(1U << 31, divisor); };
    return {rows_, height, cols_, by(height * cols_), by(height), by((rows_ - 1) % height + 1)};
  }

  [[nodiscard]] LW_HD constexpr bool has(const Bands& bands) const {
    return ((bands.rows ^ rows_) | (bands.cols ^ cols_) | (batches_ ^ 1)) == 0;
  }

  /// `work`, with no division, for an order that has these `bands`.
  [[nodiscard]] LW_HD constexpr Work quick_work(int index, int rank, int k, const Bands& bands) const {
    const auto times = [](Word dividend, Word by) { return static_cast<Word>(DoubleWord{dividend} * by >> 31); };
    const auto divide = [&](Word within, Word tall) {
      return times(within, tall == bands.height ? bands.by_height : bands.by_last_height);
    };
    return {origin_in(times(index, bands.by_tiles), bands.height, index, rank, divide), 0, k};
  }

  /// Block `rank`'s part of tile `index`, counted over every batch, with all of its sum. `bands` for as many rows
  /// overrule the tile's own band, so one compiled kernel serves every band.
  [[nodiscard]] LW_HD constexpr Work work(int index, int rank, int k, const Bands& bands = {}) const {
    const Word height = bands.rows == rows_ ? bands.height : band_height();
    const Word batch = batches_ == 1 ? 0 : static_cast<Word>(index) / (rows_ * cols_);
    const Word in_batch = static_cast<Word>(index) - batch * rows_ * cols_;
    const auto divide = [](Word within, Word tall) { return within / tall; };
    return {origin_in(in_batch / (height * cols_), height, in_batch, rank, divide), 0, k, static_cast<int>(batch)};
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
  template <class Divide>
  [[nodiscard]] LW_HD constexpr Coord origin_in(Word band, Word height, Word index, int rank, Divide divide) const {
    const Word first_row = band * height;
    const Word within = index - first_row * cols_;
    const Word tall = rows_ - first_row < height ? rows_ - first_row : height;
    const Word across = divide(within, tall);
    return origin_at(first_row + within - across * tall, band % 2 == 0 ? across : cols_ - 1 - across, rank);
  }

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
