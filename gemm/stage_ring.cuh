// A ring of stages that a producer fills by TMA and consumers drain, across a cluster.
#pragma once

#include <lanewise/gemm/config.cuh>
#include <lanewise/ptx_atoms/mbarrier.cuh>

namespace lw::gemm {

/// One thread's place in the ring. A stage's `full` barrier counts the bytes that arrive in this block. Its `empty`
/// barrier counts the consumer warps of the whole cluster, because a multicast overwrites the stage in every block.
template <Config C>
class StageRing {
  static constexpr int stages = C.tile.stages;
  static constexpr int stage_size = stage_bytes(C);
  static constexpr int blocks = C.tile.cluster.size();
  static constexpr int team_warps = consumer_warps(C) / teams(C);
  static constexpr int readers = team_warps * blocks;

 public:
  LW_DEVICE explicit StageRing(SharedAddress base) : base_(base) {}

  /// Every thread of the cluster calls this once.
  LW_DEVICE void initialise() const {
    if (threadIdx.x == 0) {
#pragma unroll
      for (int stage = 0; stage < stages; ++stage) {
        full(stage).init(1);
        empty(stage).init(readers);
      }
      if constexpr (teams(C) == 2) {
        turn(0).init(team_warps);
        turn(1).init(team_warps);
      }
      fence_barrier_init();
    }
    if constexpr (blocks > 1) {
      cluster_sync();
    } else {
      __syncthreads();
    }
  }

  [[nodiscard]] LW_DEVICE int stage() const { return stage_; }
  [[nodiscard]] LW_DEVICE SharedAddress data() const { return base_ + stage_ * stage_size; }

  LW_DEVICE void advance() {
    if (++stage_ < stages) return;
    stage_ = 0;
    parity_ ^= 1;
  }

  /// Passes over stages that the other team reads.
  LW_DEVICE void skip(int count) {
    const auto ahead = static_cast<Word>(stage_ + count);
    stage_ = static_cast<int>(ahead % stages);
    parity_ ^= ahead / stages & 1;
  }

  /// Where two teams alternate: the other team's warps arrive here once they have started all of a work's stages.
  [[nodiscard]] LW_DEVICE Barrier turn(int team) const { return full(2 * stages + team); }

  /// Producer: waits until the stage is free, and returns the barrier that its loads must report to.
  [[nodiscard]] LW_DEVICE Barrier begin_fill() const {
    wait_until_empty();
    full(stage_).arrive_expecting(stage_size);
    return full(stage_);
  }

  /// Producer: keeps this block alive until the others have stopped signalling it.
  LW_DEVICE void drain() {
    if constexpr (blocks > 1) {
      for (int i = 0; i < stages; ++i, advance()) wait_until_empty();
    }
  }

  LW_DEVICE void wait_until_full() const { full(stage_).wait(parity_); }

  /// Consumer: the whole warp has finished with `stage`.
  LW_DEVICE void release(int stage) const {
    const int lane = threadIdx.x % warp_lanes;
    if (lane >= blocks) return;
    if constexpr (blocks > 1) {
      empty(stage).arrive_in(lane);
    } else {
      empty(stage).arrive();
    }
  }

 private:
  /// A fresh barrier counts the phase before its first as over, so the first lap does not wait.
  LW_DEVICE void wait_until_empty() const { empty(stage_).wait(parity_ ^ 1); }
  [[nodiscard]] LW_DEVICE Barrier full(int stage) const {
    return {base_ + (stages * stage_size + stage * Barrier::bytes)};
  }
  [[nodiscard]] LW_DEVICE Barrier empty(int stage) const { return full(stages + stage); }

  SharedAddress base_;
  int stage_ = 0;
  Word parity_ = 0;
};

}  // namespace lw::gemm
