#pragma once

#include <lanewise/microbench/probe_launch.cuh>
#include <lanewise/validators/harness/trial.cuh>

namespace lw::microbench {

/// Times a block. Its two readings of the nanosecond timer are also how the proof finds the timed code in the SASS.
class Stopwatch {
 public:
  /// Unless `stagger` is 0, each warp first waits for up to 255 cycles, as that seed decides.
  LW_DEVICE explicit Stopwatch(Word stagger = 0) {
    __syncthreads();
    if (stagger != 0) {
      const Word seed = (stagger * warp_lanes + threadIdx.x / warp_lanes) * 0x9e3779b9U;
      const long long until = cycles() + ((seed ^ seed >> 15) * 0x85ebca6bU >> 24);
      while (cycles() < until) {
      }
    }
    lap_.start_ns = nanoseconds();
    lap_.start_cycle = cycles();
  }

  LW_DEVICE void stop(const ProbeLaunch& launch) {
    lap_.stop_cycle = cycles();
    lap_.stop_ns = nanoseconds();
    if (blockIdx.x == 0 && threadIdx.x % warp_lanes == 0) launch.laps[threadIdx.x / warp_lanes] = lap_;
  }

 private:
  static LW_DEVICE long long cycles() {
    long long now = 0;
    asm volatile("mov.u64 %0, %%clock64;" : "=l"(now)::"memory");
    return now;
  }
  static LW_DEVICE long long nanoseconds() {
    long long now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)::"memory");
    return now;
  }

  Lap lap_{};
};

/// Writes a thread's fragment as part `part` of the output, which has room for every thread of the block.
template <class AnyFragment>
LW_DEVICE void write_part(const ProbeLaunch& launch, int part, const AnyFragment& fragment) {
  validators::write_image(launch.out + part * blockDim.x * (sizeof(AnyFragment) / sizeof(Word)), fragment);
}

}  // namespace lw::microbench
