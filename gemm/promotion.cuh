// Adding the tensor cores' short sums into true f32 registers, with any scales that change along k.
#pragma once

#include <lanewise/gemm/sums.cuh>
#include <lanewise/ptx_atoms/cache_policy.cuh>

namespace lw::gemm {

/// One thread's promotions for one work. A pipeline brackets each `Step` of k with `begin` and `end`.
template <Config C, int Step>
class Promotion {
  using Sums = WarpSums<C>;

 public:
  /// `mine` is the warp's first element in the work's tile.
  LW_DEVICE Promotion(const Params& params, const Work& work, Coord /*mine*/)
      : small_terms_end_(min(params.k / split_planes * (split_planes - 1), work.k_end)) {}

  LW_DEVICE void begin(int /*k*/) {}

  LW_DEVICE void add(Sums& sums, int i, int j, const typename Sums::Accumulator& short_sums) const {
    Sums::add(sums.part[i][j], short_sums);
  }

  /// f32tc's low halves are stored larger than they are, so their products are scaled back before the rest join them.
  LW_DEVICE void end(Sums& sums, int k) const {
    if constexpr (C.scaling == Scaling::split) {
      if (k + Step != small_terms_end_) return;
#pragma unroll
      for (int i = 0; i < Sums::size; ++i) sums.set(i, __fmul_rn(sums.at(i), 1 / low_half_gain));
    }
  }

 private:
  int small_terms_end_;
};

/// With block scales the addition is an FMA. Each row of D has its own scales, and a warp's columns of D share theirs.
template <Config C, int Step>
  requires(C.scaling == Scaling::block)
class Promotion<C, Step> {
  using Sums = WarpSums<C>;
  using Accumulator = typename Sums::Accumulator;
  static constexpr int rows = scaled_rows(C);
  static constexpr int part_rows = Sums::form.shape.m;
  /// Lanes that hold the same rows each fetch one of this many blocks of k, and pass it on when its turn comes. So
  /// the loads are few.
  static constexpr int shared_blocks = 4;
  static constexpr int round_depth = shared_blocks * scale_block;
  static constexpr int lane_step = C.exchanged() ? 4 : 1;

 public:
  LW_DEVICE Promotion(const Params& params, const Work& work, Coord mine)
      : last_block_(params.a_scales.line_elements - 1) {
    const Coord first = oriented(C.operands, work.origin + mine + Sums::lane_offset());
    const auto line = [&](const GlobalMatrix& scales, int index) {
      return reinterpret_cast<const float*>(static_cast<const char*>(scales.data) + work.batch * scales.batch_bytes +
                                            min(index, scales.lines - 1) * scales.pitch_bytes);
    };
#pragma unroll
    for (int i = 0; i < rows; ++i) lines_[i] = line(params.a_scales, first.row + row_offset(i));
    lines_[rows] = line(params.b_scales, first.col / scale_block);
    // Later loads should not wait for memory, which the stages' loads keep busy.
    const int ahead = min(work.k_begin / scale_block + lane_index() / lane_step % shared_blocks * 16, last_block_);
#pragma unroll
    for (int i = 0; i <= rows; ++i) prefetch_line(lines_[i] + ahead);
    fetch(work.k_begin / round_depth, true);
    prepare(work.k_begin, true);
    if constexpr (C.exchanged() && rows <= 4) load_into_l1(work.k_begin / scale_block);
  }

  /// Factors are made a step ahead, so that no promotion waits for them.
  LW_DEVICE void begin(int k) {
#pragma unroll
    for (int i = 0; i < rows; ++i) factors_[i] = coming_[i];
    prepare(k + Step, static_cast<Word>(k + Step) % round_depth == 0);
  }

  LW_DEVICE void add(Sums& sums, int i, int j, const Accumulator& short_sums) const {
#pragma unroll
    for (int r = 0; r < Accumulator::size; ++r) {
      float& sum = sums.part[i][j].reg[r];
      sum = fmaf(short_sums.reg[r], factors_[row_of((i * Sums::cols + j) * Accumulator::size + r)], sum);
    }
  }

  LW_DEVICE void end(Sums& /*sums*/, int /*k*/) const {}

 private:
  /// A lane holds two rows, 8 apart, of each multiply, and two neighbours of every 8 columns.
  static LW_DEVICE int row_offset(int i) { return C.exchanged() ? i / 2 * 8 + i % 2 : i / 2 * part_rows + i % 2 * 8; }

  static LW_DEVICE int row_of(int index) {
    const Coord at = Sums::offset(index);
    return C.exchanged() ? at.col / 8 * 2 + at.col % 2 : at.row / part_rows * 2 + at.row % part_rows / 8;
  }

  /// With so few rows, a round is over before the next one's scales can come from L2. `prefetch.L1` does not help, and
  /// ptxas drops a load that nothing uses, so their sum decides a harmless sleep.
  LW_DEVICE void load_into_l1(int first_block) const {
    constexpr int sector_blocks = 8;
    float sum = 0;
#pragma unroll
    for (int turn = 0; turn < 2; ++turn) {
      const int sector = turn * shared_blocks + lane_index() / lane_step % shared_blocks;
#pragma unroll
      for (int i = 0; i <= rows; ++i) sum += __ldg(lines_[i] + min(first_block + sector * sector_blocks, last_block_));
    }
    if (sum == -1e-30F) __nanosleep(1);
  }

  /// After a branch, ptxas would load into other registers, and wait at once to move them.
  LW_DEVICE void fetch(Word round, bool wanted) {
    const int block =
        min(static_cast<int>(round * shared_blocks + lane_index() / lane_step % shared_blocks), last_block_);
#pragma unroll
    for (int i = 0; i <= rows; ++i) {
      asm volatile("{\n.reg .pred wanted;\nsetp.ne.b32 wanted, %2, 0;\n@wanted ld.global.nc.f32 %0, [%1];\n}"
                   : "+f"(fetched_[i])
                   : "l"(lines_[i] + block), "r"(int{wanted}));
    }
  }

  LW_DEVICE void prepare(Word k, bool new_round) {
    if (new_round) {
#pragma unroll
      for (int i = 0; i < rows; ++i) products_[i] = __fmul_rn(fetched_[i], fetched_[rows]);
    }
    fetch(k / round_depth + 1, new_round);
    const Word holder =
        (lane_index() & ~((shared_blocks - 1) * lane_step)) + k / scale_block % shared_blocks * lane_step;
#pragma unroll
    for (int i = 0; i < rows; ++i) coming_[i] = __shfl_sync(~0U, products_[i], static_cast<int>(holder));
  }

  int last_block_;
  const float* lines_[rows + 1] = {};  ///< Of A's scales, and last of B's.
  float fetched_[rows + 1] = {};
  float products_[rows] = {};
  float coming_[rows] = {};
  float factors_[rows] = {};
};

}  // namespace lw::gemm
