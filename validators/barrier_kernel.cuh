// The check kernel of the mbarrier forms: it follows a script, and reports the barrier's phase as it goes.
#pragma once

#include <lanewise/ptx_atoms/bulk_copy.cuh>
#include <lanewise/validators/trial.cuh>

namespace lw::validators {

/// A cluster of two blocks, of one thread each. Block 0 owns the barrier.
LW_DEVICE void check_barrier(const CheckLaunch& launch) {
  constexpr int copy_bytes = 16;
  const Trial trial = begin_trial(launch, 2);
  const bool owner = cluster_rank() == 0;
  volatile Word* const landing = shared_image();
  const SharedAddress landing_address = shared_address(shared_image());
  const Barrier barrier{landing_address + copy_bytes};
  const auto observe = [&](int index) {
    if (owner) trial.out[index] = (barrier.try_wait(0) ? 1 : 0) | (barrier.try_wait(1) ? 2 : 0);
  };

  if (owner) barrier.init(static_cast<int>(trial.in[0]));
  fence_barrier_init();
#pragma unroll 1
  for (int step = 0; step < barrier_steps; ++step) {
    const auto op = static_cast<BarrierOp>(trial.in[1 + step]);
    const bool copies_bytes = owner && op == BarrierOp::arrive_expect_tx;
    cluster_sync();
    if (owner && op == BarrierOp::arrive) barrier.arrive();
    if (!owner && op == BarrierOp::arrive_remote) barrier.arrive_in(0);
    if (copies_bytes) barrier.arrive_expecting(copy_bytes);
    cluster_sync();
    observe(2 * step);
    if (copies_bytes) {
      *landing = 0;
      fence_async_proxy();
      Atom<"cp.async.bulk">::run(landing_address, trial.in, copy_bytes, Delivery{barrier});
      // Unless the copy ends the phase, nothing reports its completion. Its first word, the count, is never 0.
      while (*landing == 0) __nanosleep(100);
      __nanosleep(20'000);
    }
    observe(2 * step + 1);
  }
}

}  // namespace lw::validators
