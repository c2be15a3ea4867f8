// Timing GEMMs fairly: on the same normal data, from a cold L2, in CUDA graphs, and interleaved.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include <lanewise/runtime/buffer.hpp>
#include <lanewise/runtime/sensors.hpp>
#include <lanewise/validators/gemm/verifier.hpp>

namespace lw::microbench {

struct GemmTime {
  double seconds = 0;  ///< Of one call, with every kernel that it launches.
  double spread = 0;   ///< Bursts: the range of the rounds' times, over their median.
  std::optional<int> clock_mhz;
  std::optional<double> watts;  ///< Sustained runs.
};

inline double tflops(const gemm::Problem& problem, double seconds) { return problem.flops() / seconds * 1e-12; }

/// A candidate that `GemmTimer::screen` finds this many times slower than another is not the fastest in bursts.
inline constexpr double screening_margin = 1.1;

/// Whether more bursts are wasted on a candidate, beside the one with the fastest burst so far: its own fastest is 5%
/// behind that, or 1% behind even the leader's slowest.
bool is_outrun(std::span<const GemmTime> own, std::span<const GemmTime> leader);

/// A kernel that keeps a stream busy for as many cycles as its one argument says, while the host queues what is to be
/// timed, so that the host's latency is not.
runtime::Kernel load_hold(const runtime::Device& device);

class GemmTimer {
 public:
  /// The problem has work in it. Captures and warms up each candidate.
  GemmTimer(const runtime::Device& device, const validators::GemmVerifier& data, const gemm::Problem& problem,
            std::span<const validators::GemmCandidate> candidates);

  /// Rough seconds for a call of each candidate, at a small part of the cost of a burst. One that refuses to run gets
  /// infinity.
  [[nodiscard]] static std::vector<double> screen(const runtime::Device& device, const validators::GemmVerifier& data,
                                                  const gemm::Problem& problem,
                                                  std::span<const validators::GemmCandidate> candidates);

  /// Each candidate's median over rounds of 40 ms of rest, then a batch of a few milliseconds. Those from `first_rival`
  /// on form one group, and those from `second_rival` on another. Only the fastest of a group matters, so after two
  /// rounds one that `is_outrun` drops out.
  [[nodiscard]] std::vector<GemmTime> bursts(int rounds, std::size_t first_rival = SIZE_MAX,
                                             std::size_t second_rival = SIZE_MAX) const;
  /// The second half of 2 s without rest.
  [[nodiscard]] GemmTime sustained(std::size_t candidate) const;

  /// Whether the matrices that calls rotate through make three times the L2. The tiniest problems' do not.
  [[nodiscard]] bool cold() const { return cold_; }

 private:
  struct Batch {
    runtime::Graph graph;
    int calls;
    double seconds = 0;
  };

  /// Has the matrices, but no batches.
  GemmTimer(const runtime::Device& device, const validators::GemmVerifier& data, const gemm::Problem& problem,
            std::span<const validators::GemmCandidate> candidates, std::size_t workspace_bytes);

  void allocate(const runtime::Device& device, const validators::GemmVerifier& data, const gemm::Problem& problem);
  [[nodiscard]] Batch capture(const validators::GemmCandidate& candidate, int calls) const;
  [[nodiscard]] GemmTime time(const Batch& batch) const;
  [[nodiscard]] bool runs(const validators::GemmCandidate& candidate) const;
  /// Seconds for one call. The rest that follows is in proportion to the batch.
  [[nodiscard]] double time_and_rest(const Batch& batch) const;

  runtime::Sensors sensors_;
  runtime::Kernel hold_;
  runtime::Stream stream_;
  runtime::Buffer<> matrices_;
  runtime::Buffer<> workspace_;
  std::vector<gemm::Arguments> sets_;
  std::vector<runtime::Buffer<>> rooms_;
  std::map<std::string, std::vector<gemm::Arguments>> prepared_;  ///< The sets, in each candidate's format.
  std::vector<Batch> batches_;
  bool cold_ = false;
};

}  // namespace lw::microbench
