// What a probe is, and what it is held to: a known answer and the GPU's peak.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include <lanewise/microbench/result.hpp>
#include <lanewise/microbench/runner.hpp>
#include <lanewise/microbench/sass/kernel_set.hpp>
#include <lanewise/ptx_atoms/basics.cuh>
#include <lanewise/ptx_atoms/form.cuh>
#include <lanewise/reference/evaluator.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::microbench {

/// A probe's kernel did not give the reference's answer.
struct WrongAnswer : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws WrongAnswer, naming the first word that differs, unless `got` is `expected` over and over.
void require_words(std::span<const Word> got, std::span<const Word> expected);

/// Metrics of which less is better, and of which more is.
Metric cost(std::string name, std::string unit, const support::Samples& samples);
Metric gain(std::string name, std::string unit, const support::Samples& samples, std::optional<double> peak = {});

struct Measurement {
  std::vector<Metric> metrics;
  std::vector<GridPoint> grid;
  std::vector<std::string> throttle_reasons;
  Parameters parameters;  ///< Those that only a measurement can tell.
  std::string failure;    ///< Where the metrics themselves show a fault.
  std::string doubt;      ///< Where they differ from a model that was never measured on this architecture.
};

/// Rates over warps and chains.
class Sweep {
 public:
  void add(int warps, int chains, support::Samples rates);
  /// Adds the grid, and as the metric "rate" its fastest point.
  void report(Measurement& measurement, std::string unit, std::optional<double> peak) const;

 private:
  std::vector<GridPoint> grid_;
  support::Samples best_;
};

using Kernels = std::span<const runtime::Kernel>;

/// How near a probe drives the GPU to its power limit. That lingers, so the hottest run last.
enum class Draw { low, all_sms_on_zeros, all_sms_on_data };

struct Probe {
  std::string group;
  std::string name;     ///< The form's spelling, or what stands for it where there is no form.
  std::string variant;  ///< The rest of the id.
  std::string label;
  std::string pair_label;  ///< See ProbeResult.
  Parameters parameters;
  ProbeSet set = ProbeSet::standard;  ///< The smallest that holds it.
  Draw draw = Draw::low;
  std::optional<Form> form;
  /// Whether `kernels` wants to know what ptxas makes of the form. It gets null if that cannot be known.
  bool translated = false;
  std::function<std::vector<ProbeKernel>(const Translation*)> kernels;
  /// Gets the kernels in the same order. Checks their answers, and throws WrongAnswer.
  using Measure = std::function<Measurement(ProbeRunner&, Kernels, const Translation*)>;
  Measure measure;
  /// Optional: metrics that are taken before any probe has pushed the GPU to its power limit.
  Measure measure_rested;

  [[nodiscard]] std::string id() const { return group + '/' + name + variant; }
  /// The part of its result that is known before it is compiled.
  [[nodiscard]] ProbeResult blank_result() const;
};

using Probes = std::vector<Probe>;

/// A bank probe's result, from the cycles of one instruction, and those of one wavefront in a conflict-free access.
Measurement judge_wavefronts(int predicted, const support::Samples& cycles, double free_wavefront_cycles, Arch arch);

void add_multiply_probes(Probes& probes, Arch arch);
void add_tcgen05_probes(Probes& probes, Arch arch);
void add_shared_probes(Probes& probes, Arch arch);
void add_bank_probes(Probes& probes, Arch arch);
void add_copy_probes(Probes& probes, Arch arch);
void add_mix_probes(Probes& probes, Arch arch);

/// Multiply-adds that an SM of this product can do in a clock, if that is published.
std::optional<double> peak_multiply_adds(const Form& form, const runtime::Device& device);

/// In GB/s, if the driver tells the clock and the bus.
std::optional<double> dram_peak(const runtime::Device& device);

/// Bytes that shared memory serves in a clock.
double shared_peak(Arch arch);

/// Seeded whole numbers. Floating-point A and B hold only -1, 0 and 1.
reference::Matrices exact_operands(const Form& form, int seed = 1);

/// The values of A x B by the reference, without C.
std::vector<double> product_of(const reference::Evaluator& evaluator, reference::Matrices operands);

/// Throws WrongAnswer unless `got` is one or more images of D that hold `expected`.
void require_values(const reference::Evaluator& evaluator, std::span<const Word> got, std::span<const double> expected);

}  // namespace lw::microbench
