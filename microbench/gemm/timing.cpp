#include <lanewise/microbench/gemm/timing.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <thread>

#include <lanewise/support/statistics.hpp>

namespace lw::microbench {
namespace {

using namespace std::chrono_literals;

constexpr auto rest = 40ms;
constexpr double batch_seconds = 3e-3;
constexpr double screening_seconds = 0.5e-3;
/// Resting this many times as long as it worked keeps the GPU well under its power limit.
constexpr double screening_rest = 4;
/// Noise only ever adds time, so a candidate that misses the margin gets more tries, unless it is this far behind.
constexpr double screening_hopeless = 1.5;
constexpr int screening_retries = 2;
constexpr double sustained_seconds = 2;
constexpr std::size_t most_sets = 1024;
/// What calls rotate through would fill L2 this many times.
constexpr std::size_t l2_fills = 3;

/// A large operand that is read with an evict-first hint does not push the other tensors out of L2, so they have to
/// overflow it by themselves, as far as memory allows.
std::size_t sets_beside_a_stream(const runtime::Device& device, const gemm::Problem& problem, std::size_t set_bytes) {
  const auto size_of = [&](Operand operand) {
    return gemm::bytes_of(gemm::matrix_of(problem, operand), problem.batches);
  };
  const std::size_t largest = std::max(size_of(Operand::a), size_of(Operand::b));
  const auto l2_bytes = static_cast<std::size_t>(device.l2_bytes);
  if (!gemm::outgrows_l2(device, largest)) return 1;
  const std::size_t room = std::min<std::size_t>(64 * l2_bytes, device.memory_bytes / 8);
  return std::min(ceil_div(l2_fills * l2_bytes, set_bytes - largest), room / set_bytes);
}

/// With the clock of the middle round.
GemmTime median_of(std::vector<GemmTime> rounds) {
  std::ranges::sort(rounds, {}, &GemmTime::seconds);
  support::Samples seconds(rounds.size());
  std::ranges::transform(rounds, seconds.begin(), &GemmTime::seconds);
  return {.seconds = support::median(seconds),
          .spread = support::spread(seconds),
          .clock_mhz = rounds[rounds.size() / 2].clock_mhz};
}

/// Of the candidates from `first` up to `end`.
void drop_the_slow(std::vector<std::size_t>& running, const std::vector<std::vector<GemmTime>>& samples,
                   std::size_t first, std::size_t end) {
  if (first >= end) return;
  const auto fastest = [](const auto& times) { return std::ranges::min(times, {}, &GemmTime::seconds).seconds; };
  const auto leader = std::ranges::min(std::span(samples).subspan(first, end - first), {}, fastest);
  std::erase_if(running, [&](std::size_t i) { return i >= first && i < end && is_outrun(samples[i], leader); });
}

std::size_t largest_workspace(std::span<const validators::GemmCandidate> candidates) {
  return std::ranges::max_element(candidates, {}, &validators::GemmCandidate::workspace_bytes)->workspace_bytes;
}

}  // namespace

runtime::Kernel load_hold(const runtime::Device& device) {
  constexpr const char* source = R"(extern "C" __global__ void hold_stream(int cycles) {
    for (const long long start = clock64(); clock64() - start < cycles;) {}
  })";
  return runtime::Module(device, runtime::compile({.text = source, .target = device.compile_target}))
      .kernel("hold_stream");
}

bool is_outrun(std::span<const GemmTime> own, std::span<const GemmTime> leader) {
  const auto [fastest, slowest] = std::ranges::minmax(leader, {}, &GemmTime::seconds);
  return std::ranges::min(own, {}, &GemmTime::seconds).seconds >
         std::min(1.05 * fastest.seconds, 1.01 * slowest.seconds);
}

GemmTimer::GemmTimer(const runtime::Device& device, const validators::GemmVerifier& data, const gemm::Problem& problem,
                     std::span<const validators::GemmCandidate> candidates, std::size_t workspace_bytes)
    : sensors_(device), hold_(load_hold(device)), workspace_(workspace_bytes) {
  allocate(device, data, problem);
  for (const validators::GemmCandidate& candidate : candidates) {
    const auto& [format, bytes, make, most_prepared] = candidate.preparation;
    const auto [entry, is_new] = prepared_.try_emplace(format, sets_);
    if (!is_new || bytes == 0) continue;
    entry->second.resize(std::min(sets_.size(), most_prepared));
    for (gemm::Arguments& set : entry->second) set = make(set, rooms_.emplace_back(bytes).data());
  }
}

GemmTimer::GemmTimer(const runtime::Device& device, const validators::GemmVerifier& data, const gemm::Problem& problem,
                     std::span<const validators::GemmCandidate> candidates)
    : GemmTimer(device, data, problem, candidates, largest_workspace(candidates)) {
  const int sets = static_cast<int>(sets_.size());
  for (const validators::GemmCandidate& candidate : candidates) {
    candidate.run(prepared_.at(candidate.preparation.format).front(),
                  stream_);  // A library may load code on its first call, which a capture forbids.
    const Batch trial = capture(candidate, 2);
    trial.graph.launch(stream_);
    const double wanted = std::clamp(batch_seconds / time(trial).seconds, 2.0, double{most_sets});
    Batch& batch = batches_.emplace_back(capture(candidate, round_up(static_cast<int>(wanted), sets)));
    batch.seconds = time(batch).seconds * batch.calls;
  }
}

void GemmTimer::allocate(const runtime::Device& device, const validators::GemmVerifier& data,
                         const gemm::Problem& problem) {
  const std::size_t set_bytes = validators::GemmTensors(problem, 0).bytes();
  const std::size_t wanted = ceil_div(l2_fills * device.l2_bytes, problem.sparse ? set_bytes / 2 : set_bytes);
  const std::size_t sets =
      std::clamp<std::size_t>(std::max(wanted, sets_beside_a_stream(device, problem, set_bytes)), 1, most_sets);
  cold_ = sets >= wanted;
  matrices_ = runtime::Buffer<>(sets * set_bytes);
  for (std::size_t i = 0; i < sets; ++i) {
    const validators::GemmTensors tensors(problem, 0, matrices_.data() + i * set_bytes);
    data.fill(tensors, i);
    sets_.emplace_back(tensors.arguments()).workspace = workspace_.data();
  }
  runtime::wait();
}

GemmTimer::Batch GemmTimer::capture(const validators::GemmCandidate& candidate, int calls) const {
  const std::vector<gemm::Arguments>& sets = prepared_.at(candidate.preparation.format);
  const auto enqueue = [&] {
    for (int i = 0; i < calls; ++i) candidate.run(sets[i % sets.size()], stream_);
  };
  return {runtime::Graph(stream_, enqueue), calls};
}

GemmTime GemmTimer::time(const Batch& batch) const {
  runtime::Event start;
  runtime::Event stop;
  hold_.launch({.stream = stream_}, 500'000);
  start.record(stream_);
  batch.graph.launch(stream_);
  stop.record(stream_);
  return {.seconds = stop.seconds_since(start) / batch.calls, .clock_mhz = sensors_.sm_clock_mhz()};
}

bool GemmTimer::runs(const validators::GemmCandidate& candidate) const {
  try {
    candidate.run(prepared_.at(candidate.preparation.format).front(), stream_);
    return true;
  } catch (const runtime::DeviceError&) {
    stream_.wait();  // A fault, unlike a refusal, throws again here.
    return false;
  }
}

double GemmTimer::time_and_rest(const Batch& batch) const {
  using Seconds = std::chrono::duration<double>;
  const double seconds = time(batch).seconds;
  std::this_thread::sleep_for(std::min<Seconds>(Seconds(screening_rest * seconds * batch.calls), rest));
  return seconds;
}

std::vector<double> GemmTimer::screen(const runtime::Device& device, const validators::GemmVerifier& data,
                                      const gemm::Problem& problem,
                                      std::span<const validators::GemmCandidate> candidates) {
  if (candidates.empty()) return {};
  const GemmTimer timer(device, data, problem, candidates, largest_workspace(candidates));
  std::vector<double> seconds(candidates.size(), std::numeric_limits<double>::infinity());
  std::vector<std::pair<std::size_t, Batch>> batches;
  int calls = 0;  // The same for all, and whole turns through the sets, so that L2 is as cold as in a burst.
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (!timer.runs(candidates[i])) continue;
    if (calls == 0) {
      const double wanted = screening_seconds / timer.time_and_rest(timer.capture(candidates[i], 1));
      calls =
          round_up(static_cast<int>(std::clamp(wanted, 1.0, double{most_sets})), static_cast<int>(timer.sets_.size()));
    }
    seconds[i] = timer.time_and_rest(batches.emplace_back(i, timer.capture(candidates[i], calls)).second);
  }
  for (int retry = 0; retry < screening_retries; ++retry) {
    for (const auto& [i, batch] : batches) {
      const double behind = seconds[i] / std::ranges::min(seconds);
      if (behind > screening_margin && behind < screening_hopeless)
        seconds[i] = std::min(seconds[i], timer.time_and_rest(batch));
    }
  }
  return seconds;
}

std::vector<GemmTime> GemmTimer::bursts(int rounds, std::size_t first_rival, std::size_t second_rival) const {
  const std::size_t count = batches_.size();
  std::vector<std::vector<GemmTime>> samples(count);
  std::vector<std::size_t> running(count);
  std::iota(running.begin(), running.end(), 0);
  for (int round = 0; round < rounds; ++round) {
    if (round >= 2) {
      drop_the_slow(running, samples, first_rival, std::min(second_rival, count));
      drop_the_slow(running, samples, second_rival, count);
    }
    for (std::size_t turn = 0; turn < running.size(); ++turn) {
      const std::size_t candidate = running[(round + turn) % running.size()];
      std::this_thread::sleep_for(rest);
      samples[candidate].push_back(time(batches_[candidate]));
    }
  }
  std::vector<GemmTime> medians(count);
  std::ranges::transform(samples, medians.begin(), median_of);
  return medians;
}

GemmTime GemmTimer::sustained(std::size_t candidate) const {
  const Batch& batch = batches_.at(candidate);
  const int half = static_cast<int>(std::ceil(sustained_seconds / 2 / batch.seconds));
  runtime::Event start;
  runtime::Event stop;
  for (int i = 0; i < 2 * half; ++i) {
    if (i == half) start.record(stream_);
    batch.graph.launch(stream_);
  }
  stop.record(stream_);
  const runtime::Reading latest = sensors_.read_while([&] { return !stop.done(); }, 20ms, sensors_.read());
  return {.seconds = stop.seconds_since(start) / half / batch.calls,
          .clock_mhz = latest.sm_clock_mhz,
          .watts = latest.watts};
}

}  // namespace lw::microbench
