// The result of `gemm`, with its JSON and its text.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/microbench/gemm/suites.hpp>
#include <lanewise/output/result.hpp>

namespace lw::microbench {

/// Our kernel beside cuBLASLt's fastest heuristic. What was not measured is unset.
struct GemmRates {
  std::optional<double> tflops;
  std::optional<double> cublas_tflops;
  std::optional<double> ratio;    ///< Our speed over cuBLASLt's.
  std::optional<double> seconds;  ///< Of one call of ours.
  std::optional<int> clock_mhz;
  std::optional<int> cublas_clock_mhz;
};

struct SustainedRates {
  GemmRates rates;
  std::optional<double> watts;
  std::optional<double> cublas_watts;
};

/// One kernel on one problem. One that fails verification is not timed.
struct GemmResult {
  int m = 0;
  int n = 0;
  int k = 0;
  std::string dtype;  ///< One of `gemm::dtype_names`.
  std::string layout;
  Type out_dtype = Type::none;
  int batches = 1;
  std::string problem;  ///< From `gemm::describe`.
  std::string details;  ///< The part of `problem` after the layout, such as " -> f32, 8 batches, bias".
  std::optional<std::string> suite;
  std::optional<std::string> group;  ///< See `SuiteCase`.
  /// The technique that this row adds to the one before. Its kernel is slowed on purpose, so summaries leave it out.
  std::optional<std::string> step;

  std::string partition;
  int parts = 1;
  std::string pipeline;
  std::string kernel;

  bool verified = false;
  std::optional<std::string> failure;
  std::optional<double> worst_error;  ///< As a fraction of its bound.
  int predicted_outputs = 0;          ///< Sampled, and equal to the host's prediction bit for bit.

  std::string baseline = "cuBLASLt";  ///< Whose figures the fields with `cublas` in their names hold.
  GemmRates burst;
  std::optional<double> floor_seconds;      ///< See floor.hpp.
  std::optional<double> spread;             ///< The range of the bursts' times, over their median.
  std::optional<double> overlapped_tflops;  ///< Of a short call with `Arguments::overlap`, which cuBLASLt does not use.
  std::optional<bool> cold_l2;
  std::optional<double> cublas_first_tflops;   ///< Of the heuristic that cuBLASLt ranks first.
  std::optional<double> cublas_padded_tflops;  ///< For an unaligned problem, with extents rounded up to 64.
  std::optional<double> pad_copy_tflops;       ///< For an unaligned problem: pad, multiply by cuBLASLt and copy back.
  std::optional<double> pad_copy_ratio;        ///< Our speed over that.
  int cublas_heuristics = 0;
  int cublas_rejected = 0;  ///< Heuristics that refused to run or failed verification, padded or not.
  std::optional<SustainedRates> sustained;

  std::optional<std::string> sass;  ///< The multiply instruction, if the kernel could be disassembled.
  std::optional<int> registers;
  std::optional<int> spill_bytes;
  std::uint64_t blocks = 0;
  std::uint64_t threads = 0;
  std::uint64_t shared_bytes = 0;
  std::uint64_t workspace_bytes = 0;
  std::vector<std::string> atoms;

  /// Of A's elements.
  [[nodiscard]] Type type() const;
  /// cuBLASLt is slow on such a problem, so its ratio is large.
  [[nodiscard]] bool is_unaligned() const { return cublas_padded_tflops.has_value(); }
};

struct SuiteSummary {
  std::string suite;
  std::optional<std::string> group;
  int results = 0;
  std::optional<double> mean_ratio;  ///< Geometric. The ratios are set only if every result has one.
  std::optional<double> least_ratio;
  std::optional<double> mean_pad_copy_ratio;
  SuiteTarget target;
  std::optional<bool> met;  ///< Unset without ratios or without a target.
};

struct GemmReport {
  output::Machine machine;
  std::optional<std::string> cublas_version;  ///< Unset if it was not used.
  std::vector<std::string> notes;
  std::vector<GemmResult> results;
  std::vector<SuiteSummary> suites;

  [[nodiscard]] bool verified() const;
};

/// Of one or more ratios.
double geometric_mean(std::span<const double> ratios);

/// Such as "layers, M up to 80".
std::string suite_label(const std::string& suite, const std::optional<std::string>& group);

/// Of those `results` that are in the suite and group of `member`, against its target.
SuiteSummary summarize_suite(const SuiteCase& member, std::span<const GemmResult> results);

void to_json(support::Json& json, const GemmResult& gemm);

/// What `gemm --json` prints.
support::Json to_result(const GemmReport& report);
/// Reads that back. Throws BadInput, or the JSON library's exception, if it is damaged.
GemmReport read_gemm_report(const support::Json& result);

/// For a terminal: the rates, the kernels, and any failures.
std::string gemm_text(const GemmReport& report, bool colour = false);

}  // namespace lw::microbench
