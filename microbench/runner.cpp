#include <lanewise/microbench/runner.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <thread>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/random.hpp>

namespace lw::microbench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto time_limit = 20s;
constexpr std::size_t buffer_words = std::size_t{1} << 20;
constexpr int samples = 5;
/// Warps that share an SM can lock into one of several schedules, depending on how they start. So a sample of cycles
/// is the mean of several launches, which start differently.
constexpr int launches_a_sample = 4;
constexpr int cycle_launches = samples * launches_a_sample;
/// Times follow the clock, which dips now and then. With rests between batches, one dip cannot move the median.
constexpr int timed_batches = 3;
constexpr int burst_count = 7;
constexpr double burst_seconds = 5e-4;
/// With a sixth of the time busy, an H100 sometimes drops its clock by 3% for the next few seconds.
constexpr auto burst_rest = 15ms;
constexpr int trial_iterations = 8;
/// Long enough that starting and draining the loop, a few hundred cycles, are lost in it.
constexpr double sample_cycles = 150'000;
/// A sustained run is this many launches, of which the first third only let the clock settle.
constexpr int sustained_launches = 12;

}  // namespace

ProbeRunner::ProbeRunner(const runtime::Device& device, double sustained_seconds)
    : device_(device),
      sensors_(device),
      sustained_seconds_(sustained_seconds),
      in_(buffer_words),
      out_(buffer_words),
      laps_(std::size_t{most_warps} * std::max(cycle_launches, sustained_launches)) {}

runtime::Kernel ProbeRunner::load(const BuiltKernel& kernel) {
  return modules_.try_emplace(kernel.binary, device_, *kernel.binary).first->second.kernel(kernel.name);
}

ProbeLaunch ProbeRunner::with_input(std::span<const Word> words) {
  in_.upload(words);
  return {.in = in_.data(), .input_words = static_cast<int>(words.size())};
}

void ProbeRunner::enqueue(const Run& run, int sample) {
  ProbeLaunch launch = run.launch;
  launch.out = out_.data();
  launch.stagger = sample;
  launch.laps = laps_.data() + std::ptrdiff_t{most_warps} * sample;
  const int shared_bytes = run.shared_bytes == 0 ? 0 : validators::launch_shared_bytes(run.shared_bytes);
  run.kernel.launch(
      {.grid = {run.blocks}, .block = {run.threads}, .shared_bytes = shared_bytes, .cluster = {run.cluster}}, launch);
}

void ProbeRunner::finish() {
  const auto start = Clock::now();
  hung_ = !runtime::wait_for(nullptr, time_limit);
  busy_seconds_ += std::chrono::duration<double>(Clock::now() - start).count();
  if (hung_) throw runtime::DeviceError(fmt::format("the kernel was still running after {} s", time_limit.count()));
}

std::vector<Word> ProbeRunner::output_of(const Run& run, std::size_t words) {
  std::vector<Word> output(words);
  runtime::fill_bytes(out_.data(), validators::poison_byte, std::min(words, buffer_words) * sizeof(Word));
  enqueue(run);
  finish();
  out_.download(output);
  return output;
}

double ProbeRunner::cycles_of(const Run& run, int sample) const {
  const auto laps = laps_.span().subspan(std::size_t{most_warps} * sample, run.threads / warp_lanes);
  return static_cast<double>(std::ranges::max(laps, {}, &Lap::stop_cycle).stop_cycle -
                             std::ranges::min(laps, {}, &Lap::start_cycle).start_cycle);
}

support::Samples ProbeRunner::cycles_per_iteration(Run run) {
  run.launch.iterations = trial_iterations;
  enqueue(run);  // The first launch misses the instruction cache.
  enqueue(run);
  finish();
  const double wanted = sample_cycles * trial_iterations / std::max(1.0, cycles_of(run, 0));
  // A power of two, so that two runs seldom choose differently.
  run.launch.iterations = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max(wanted, 32.0))));
  for (int launch = 0; launch < cycle_launches; ++launch) enqueue(run, launch);
  finish();
  support::Samples cycles(samples);
  for (int launch = 0; launch < cycle_launches; ++launch) {
    cycles[launch / launches_a_sample] += cycles_of(run, launch) / run.launch.iterations / launches_a_sample;
  }
  return cycles;
}

support::Samples ProbeRunner::seconds(const std::function<void()>& enqueue) {
  std::vector<runtime::Event> events(samples + 1);
  support::Samples times;
  for (int batch = 0; batch < timed_batches; ++batch) {
    std::this_thread::sleep_for(burst_rest);
    for (runtime::Event& event : events) {
      enqueue();
      event.record();
    }
    finish();
    for (int sample = 0; sample < samples; ++sample) times.push_back(events[sample + 1].seconds_since(events[sample]));
  }
  return times;
}

void ProbeRunner::spread_over_gpu(Run& run, double seconds) {
  const double cycles = seconds * device_.sm_clock_mhz * 1e6;
  run.launch.iterations = static_cast<int>(std::ceil(cycles / cycles_per_iteration(run).back()));
  run.blocks = device_.sm_count;
}

void ProbeRunner::add_launch(Load& load, const Run& run, int sample, double seconds) const {
  const Lap& lap = laps_.span()[std::size_t{most_warps} * sample];
  load.iterations_per_second.push_back(run.launch.iterations / seconds);
  load.clock_mhz.push_back(1e3 * static_cast<double>(lap.stop_cycle - lap.start_cycle) /
                           static_cast<double>(std::max(1LL, lap.stop_ns - lap.start_ns)));
}

Load ProbeRunner::bursts(Run run) {
  spread_over_gpu(run, burst_seconds);
  // It keeps the GPU busy while the timed launch is queued, so that the host's latency is not timed.
  Run lead_in = run;
  lead_in.launch.iterations = ceil_div(run.launch.iterations, 8);
  Load result;
  runtime::Event start;
  runtime::Event stop;
  for (int i = 0; i < burst_count; ++i) {
    std::this_thread::sleep_for(burst_rest);
    enqueue(lead_in);
    start.record();
    enqueue(run);
    stop.record();
    finish();
    add_launch(result, run, 0, stop.seconds_since(start));
  }
  return result;
}

Load ProbeRunner::sustain(Run run) {
  spread_over_gpu(run, sustained_seconds_ / sustained_launches);
  const auto start = Clock::now();
  std::vector<runtime::Event> events(sustained_launches);
  for (int i = 0; i < sustained_launches; ++i) {
    enqueue(run, i);
    events[i].record();
  }
  Load result;
  const auto deadline = start + time_limit + std::chrono::duration<double>(4 * sustained_seconds_);
  result.last = sensors_.read_while([&] { return !events.back().done() && Clock::now() < deadline; }, 2ms);
  busy_seconds_ += std::chrono::duration<double>(Clock::now() - start).count();
  finish();
  for (int i = sustained_launches / 3; i < sustained_launches; ++i) {
    add_launch(result, run, i, events[i].seconds_since(events[i - 1]));
  }
  return result;
}

std::span<Word> ProbeRunner::source() {
  if (source_.size() == 0) {
    const std::size_t wanted = std::bit_ceil(std::max<std::size_t>(std::size_t{16} * device_.l2_bytes, 1 << 28));
    source_ = runtime::Buffer<Word>(wanted / sizeof(Word));
    pattern_.resize(buffer_words);
    support::Random(1).fill(pattern_);
    source_.upload(pattern_);
    for (std::size_t filled = pattern_.size(); filled < source_.size(); filled *= 2) {
      runtime::copy_bytes(source_.data() + filled, source_.data(), filled * sizeof(Word));
    }
  }
  return {source_.data(), source_.size()};
}

}  // namespace lw::microbench
