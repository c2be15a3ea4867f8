#pragma once

#include <lanewise/microbench/probe_launch.cuh>
#include <lanewise/ptx_atoms/bulk_copy.cuh>

namespace lw::microbench {

/// One thread's place in a ring of stages. Unlike the GEMM's, its sizes are run-time values, so that one kernel serves
/// every box.
class ProbeRing {
  static_assert(ring_barrier_offset(0, 0, 1) == Barrier::bytes);

 public:
  LW_DEVICE ProbeRing(SharedAddress base, int stages, int stage_bytes)
      : base_(base), stages_(stages), stage_bytes_(stage_bytes) {}

  /// By every thread. `readers` arrivals free a stage. A barrier of the block or cluster must follow.
  LW_DEVICE void initialise(int readers) const {
    if (static_cast<int>(threadIdx.x) >= stages_) return;
    full(threadIdx.x).init(1);
    empty(threadIdx.x).init(readers);
    fence_barrier_init();
    fence_async_proxy();
  }

  [[nodiscard]] LW_DEVICE int stage() const { return stage_; }
  [[nodiscard]] LW_DEVICE SharedAddress data() const { return base_ + stage_ * stage_bytes_; }
  [[nodiscard]] LW_DEVICE Barrier empty(int stage) const { return full(stages_ + stage); }

  LW_DEVICE void advance() {
    if (++stage_ < stages_) return;
    stage_ = 0;
    parity_ ^= 1;
  }

  /// Waits until the stage is free, as it is on the first lap, and returns the barrier that its copies report to.
  [[nodiscard]] LW_DEVICE Barrier begin_fill() const {
    wait(empty(stage_), parity_ ^ 1);
    full(stage_).arrive_expecting(stage_bytes_);
    return full(stage_);
  }

  LW_DEVICE void wait_until_full() const { wait(full(stage_), parity_); }

  /// For a thread with a wgmma in flight: ahead of a trap ptxas injects a wait, and reports the kernel as degraded.
  /// A stage that never came shows in the answer, or in the host's time limit.
  LW_DEVICE void wait_until_full_or_give_up() const {
    constexpr int most_tries = 1 << 24;
#pragma unroll 1
    for (int tries = 0; tries < most_tries && !full(stage_).try_wait(parity_); ++tries) {
    }
  }

 private:
  /// Only a thread that has to wait anyway pays for the time limit.
  static LW_DEVICE void wait(Barrier barrier, Word parity) {
    if (!barrier.try_wait(parity)) barrier.wait(parity);
  }
  [[nodiscard]] LW_DEVICE Barrier full(int stage) const {
    return {base_ + ring_barrier_offset(stages_, stage_bytes_, stage)};
  }

  SharedAddress base_;
  int stages_;
  int stage_bytes_;
  int stage_ = 0;
  Word parity_ = 0;
};

}  // namespace lw::microbench
