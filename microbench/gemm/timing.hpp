// Timing GEMMs fairly: on the same normal data, from a cold L2, in CUDA graphs, and interleaved.
#pragma once

#include <cstdint>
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

class GemmTimer {
 public:
  /// The problem has work in it. Captures and warms up each candidate.
  GemmTimer(const runtime::Device& device, const validators::GemmVerifier& data, const gemm::Problem& problem,
            std::span<const validators::GemmCandidate> candidates);

  /// Each candidate's median over rounds of 40 ms of rest, then a batch of a few milliseconds. Only the fastest of
  /// those from `first_optional` on matters, so after two rounds they drop out if their best is 5% behind.
  [[nodiscard]] std::vector<GemmTime> bursts(int rounds, std::size_t first_optional = SIZE_MAX) const;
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

  void allocate(const runtime::Device& device, const validators::GemmVerifier& data, const gemm::Problem& problem);
  [[nodiscard]] Batch capture(const validators::GemmCandidate& candidate, int calls) const;
  [[nodiscard]] GemmTime time(const Batch& batch) const;

  runtime::Sensors sensors_;
  runtime::Kernel hold_;
  runtime::Stream stream_;
  runtime::Buffer<> matrices_;
  runtime::Buffer<> workspace_;
  std::vector<gemm::Arguments> sets_;
  std::vector<Batch> batches_;
  bool cold_ = false;
};

}  // namespace lw::microbench
