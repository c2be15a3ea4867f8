// Launches and times the kernels of probes.
#pragma once

#include <map>
#include <span>

#include <lanewise/microbench/probe_launch.cuh>
#include <lanewise/microbench/sass/kernel_set.hpp>
#include <lanewise/runtime/buffer.hpp>
#include <lanewise/runtime/module.hpp>
#include <lanewise/runtime/sensors.hpp>
#include <lanewise/support/statistics.hpp>

namespace lw::microbench {

/// A kernel with all that it is launched with. The runner fills in the output and the laps.
struct Run {
  runtime::Kernel kernel;
  int threads = warp_lanes;
  int shared_bytes = 0;  ///< Without the room to align them.
  int blocks = 1;
  int cluster = 1;
  ProbeLaunch launch{};
};

/// A run on every SM.
struct Load {
  support::Samples iterations_per_second;
  support::Samples clock_mhz;
  runtime::Reading last;  ///< Of a sustained load.
};

class ProbeRunner {
 public:
  ProbeRunner(const runtime::Device& device, double sustained_seconds);

  [[nodiscard]] const runtime::Device& device() const { return device_; }
  /// Once a kernel has outlasted its time limit, nothing more can run, and freeing memory would block.
  [[nodiscard]] bool hung() const { return hung_; }
  /// The time spent waiting for kernels so far.
  [[nodiscard]] double busy_seconds() const { return busy_seconds_; }

  runtime::Kernel load(const BuiltKernel& kernel);
  /// A launch that reads `words`, until the next call.
  ProbeLaunch with_input(std::span<const Word> words);

  /// The first words of a run's output, which starts poisoned.
  std::vector<Word> output_of(const Run& run, std::size_t words);
  /// Cycles for one iteration of the first block. It chooses the number of iterations.
  support::Samples cycles_per_iteration(Run run);
  /// Seconds for each of several calls of `enqueue`, after one to warm up.
  support::Samples seconds(const std::function<void()>& enqueue);
  /// Short launches, each after a rest, which end before the power limit acts.
  Load bursts(Run run);
  /// Launches without rest.
  Load sustain(Run run);
  /// Whether `sustain` outlasts the swings that the power limit starts with, so that its rate repeats.
  [[nodiscard]] bool settles() const { return sustained_seconds_ >= 1; }
  void enqueue(const Run& run, int sample = 0);

  /// Global memory far larger than L2, a power of two in size. Word i is `pattern()[i % pattern().size()]`.
  std::span<Word> source();
  [[nodiscard]] const std::vector<Word>& pattern() const { return pattern_; }

 private:
  void finish();
  void spread_over_gpu(Run& run, double seconds);
  void add_launch(Load& load, const Run& run, int sample, double seconds) const;
  [[nodiscard]] double cycles_of(const Run& run, int sample) const;

  runtime::Device device_;
  runtime::Sensors sensors_;
  double sustained_seconds_;
  runtime::Buffer<Word> in_;
  runtime::Buffer<Word> out_;
  runtime::PinnedBuffer<Lap> laps_;
  runtime::Buffer<Word> source_;
  std::vector<Word> pattern_;
  std::map<std::shared_ptr<const runtime::Binary>, runtime::Module> modules_;
  double busy_seconds_ = 0;
  bool hung_ = false;
};

}  // namespace lw::microbench
