// The kernels that check matrix moves and mbarriers.
#pragma once

#include <lanewise/ptx_atoms/bulk_copy.cuh>
#include <lanewise/ptx_atoms/matrix_moves.cuh>
#include <lanewise/validators/harness/trial.cuh>

namespace lw::validators {

template <Form F>
LW_DEVICE void check_matrix_move(const CheckLaunch& launch) {
  using Op = Instruction<F>;
  constexpr int shared_words = matrix_move_shared_bytes / sizeof(Word);
  const Trial trial = begin_trial(launch);
  Word* const shared = shared_image();
  const SharedAddress row = shared_address(shared) + static_cast<int>(trial.in[threadIdx.x]);
  const Word* const data = trial.in + warp_lanes;
  if constexpr (F.family == Family::stmatrix) {
    poison_words(shared, shared_words);
    __syncthreads();
    Op::run(row, read_image<typename Op::D>(data));
    __syncthreads();
    copy_words(trial.out, shared, shared_words);
  } else {
    typename Op::D d;
    if constexpr (F.family == Family::ldmatrix) {
      copy_words(shared, data, shared_words);
      __syncthreads();
      Op::run(d, row);
    } else {
      Op::run(d, read_image<typename Op::A>(data));
    }
    write_image(trial.out, d);
  }
}

/// Block 0 owns the barrier.
LW_DEVICE void check_barrier(const CheckLaunch& launch) {
  const Trial trial = begin_trial(launch, barrier_blocks);
  const auto* const script = reinterpret_cast<const BarrierScript*>(trial.in);
  auto* const observations = reinterpret_cast<BarrierObservations*>(trial.out);
  const bool owner = cluster_rank() == 0;
  volatile Word* const landing = shared_image();
  const SharedAddress landing_address = shared_address(shared_image());
  const Barrier barrier{landing_address + barrier_copy_bytes};
  const auto observe = [&](Word& parities) {
    if (owner) parities = (barrier.try_wait(0) ? 1 : 0) | (barrier.try_wait(1) ? 2 : 0);
  };

  if (owner) barrier.init(static_cast<int>(script->count));
  fence_barrier_init();
#pragma unroll 1
  for (int step = 0; step < barrier_steps; ++step) {
    const auto op = static_cast<BarrierOp>(script->ops[step]);
    const bool copies_bytes = owner && op == BarrierOp::arrive_expect_tx;
    cluster_sync();
    if (owner && op == BarrierOp::arrive) barrier.arrive();
    if (!owner && op == BarrierOp::arrive_remote) barrier.arrive_in(0);
    if (copies_bytes) barrier.arrive_expecting(barrier_copy_bytes);
    cluster_sync();
    observe(observations[step].after_arrival);
    if (copies_bytes) {
      *landing = 0;
      fence_async_proxy();
      Atom<"cp.async.bulk">::run(landing_address, trial.in, barrier_copy_bytes, Delivery{barrier});
      // Unless the copy ends the phase, nothing reports its completion. Its first word, the count, is never 0.
      while (*landing == 0) __nanosleep(100);
      __nanosleep(20'000);
    }
    observe(observations[step].after_copy);
  }
}

}  // namespace lw::validators
