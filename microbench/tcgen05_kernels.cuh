// The timed loops of tcgen05. Inputs and outputs are those of the validators' trials.
#pragma once

#include <lanewise/microbench/stopwatch.cuh>
#include <lanewise/validators/harness/tcgen05_kernel.cuh>

namespace lw::microbench {

/// An iteration is `Depth` multiplies into one D. With a depth of 1 it also commits, and waits for the barrier.
template <tcgen05::Form F, validators::TensorBranch Branch, int Depth>
LW_DEVICE void time_tcgen05_mma(const ProbeLaunch& launch) {
  const validators::TensorTrial<F.cta_group> trial(launch.in);
  Stopwatch watch;
  if (trial.is_in_first_block() && warp_index() == 0 && elect_one()) {
#pragma unroll 1
    for (int i = 0; i < launch.iterations; ++i) {
#pragma unroll
      for (int step = 0; step < Depth; ++step) trial.template multiply<F, Branch>(trial.order.descriptor, true);
      if constexpr (Depth == 1) {
        trial.commit();
        trial.wait(i % 2);
      }
    }
    if constexpr (Depth > 1) {
      trial.commit();
      trial.wait();
    }
  }
  __syncwarp();
  watch.stop(launch);
  trial.finish(launch.out);
}

/// In an iteration each of four warps loads once, and its next address waits for the result.
template <tcgen05::Form F>
LW_DEVICE void time_tcgen05_ld(const ProbeLaunch& launch) {
  using Load = tcgen05::Instruction<F>;
  const validators::TensorTrial<1> trial(launch.in);
  tcgen05::TensorAddress address = trial.own_lanes(trial.order.d);
  Word values[Load::size];
  Stopwatch watch;
  int left = launch.iterations;
#pragma unroll 1
  do {
    Load::run(values, address);
    tcgen05::wait_for_loads();
    address.value += values[Load::size - 1] & launch.zero;
  } while (--left > 0);
  watch.stop(launch);
#pragma unroll
  for (int i = 0; i < Load::size; ++i)
    launch.out[trial.order.tensor_words() + threadIdx.x * Load::size + i] = values[i];
  trial.finish(launch.out);
}

}  // namespace lw::microbench
