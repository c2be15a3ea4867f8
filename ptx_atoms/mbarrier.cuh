// The wrappers of the mbarrier forms, and a barrier made of them.
#pragma once

#include <lanewise/ptx_atoms/cluster.cuh>
#include <lanewise/ptx_atoms/instruction.cuh>

namespace lw {

template <Form F>
  requires(F.family == Family::mbarrier)
struct Instruction<F> {
  static constexpr Form form = F;

  /// `value` is init's count of arrivals, expect_tx's bytes or try_wait's parity. Only try_wait can return false.
  static LW_DEVICE bool run(SharedAddress barrier, Word value = 0) {
    Word done = 1;
    if constexpr (F.barrier_op == BarrierOp::init) {
      asm volatile("%0 [%1], %2;" ::LW_OPCODE(F), "r"(barrier.value), "r"(value) : "memory");
    } else if constexpr (F.barrier_op == BarrierOp::arrive_expect_tx) {
      asm volatile("%0 _, [%1], %2;" ::LW_OPCODE(F), "r"(barrier.value), "r"(value) : "memory");
    } else if constexpr (F.barrier_op == BarrierOp::try_wait_parity) {
      asm volatile("{\n.reg .pred done;\n%1 done, [%2], %3;\nselp.b32 %0, 1, 0, done;\n}"
                   : "=r"(done)
                   : LW_OPCODE(F), "r"(barrier.value), "r"(value)
                   : "memory");
    } else {
      asm volatile("%0 _, [%1];" ::LW_OPCODE(F), "r"(barrier.value) : "memory");
    }
    return done != 0;
  }
};

/// Makes barriers that this thread initialised visible to the cluster, at the next `cluster_sync` or `cluster_meet`.
LW_DEVICE void fence_barrier_init() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

/// Eight aligned bytes of shared memory.
struct Barrier {
  static constexpr int bytes = 8;
  SharedAddress address;

  LW_DEVICE void init(int arrivals) const { Op<BarrierOp::init>::run(address, arrivals); }
  LW_DEVICE void arrive() const { Op<BarrierOp::arrive>::run(address); }
  /// Arrives at this barrier's counterpart in block `rank` of the cluster.
  LW_DEVICE void arrive_in(int rank) const { Op<BarrierOp::arrive_remote>::run(in_block(address, rank)); }
  /// Arrives, and keeps the phase open until copies have delivered `count` more bytes.
  LW_DEVICE void arrive_expecting(int count) const { Op<BarrierOp::arrive_expect_tx>::run(address, count); }
  /// Whether the phase of this parity is over. It may wait a short while first.
  [[nodiscard]] LW_DEVICE bool try_wait(Word parity) const {
    return Op<BarrierOp::try_wait_parity>::run(address, parity);
  }

  /// With LW_WAIT_LIMIT_CYCLES defined, a wait that lasts longer traps, so that a deadlock does not hang the GPU.
  LW_DEVICE void wait(Word parity) const {
#ifdef LW_WAIT_LIMIT_CYCLES
    const long long start = clock64();
    while (!try_wait(parity)) {
      if (clock64() - start > LW_WAIT_LIMIT_CYCLES) __trap();
    }
#else
    while (!try_wait(parity)) {
    }
#endif
  }

 private:
  template <BarrierOp Which>
  using Op = Instruction<Form{.family = Family::mbarrier, .barrier_op = Which}>;
};

}  // namespace lw
