// The flags that `gemm`, `tiles` and `tune` share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/cli/command.hpp>
#include <lanewise/microbench/gemm_suites.hpp>

namespace lw::cli {

/// Types and layout.
struct OperandOptions {
  std::string dtype = "bf16";
  std::string out_dtype;
  std::string layout = "tn";

  void add_to(Arguments& arguments);
  [[nodiscard]] gemm::Problem problem() const;
};

struct ProblemOptions {
  std::optional<int> m;
  std::optional<int> n;
  std::optional<int> k;
  std::string shapes;
  std::string suite;
  OperandOptions operands;
  int batches = 1;
  double alpha = 1;
  double beta = 0;
  bool bias = false;
  std::string activation = "none";
  bool residual = false;

  void add_to(Arguments& arguments);
  [[nodiscard]] std::vector<microbench::SuiteCase> cases(std::uint64_t seed) const;
  /// Those that leave the kernel open.
  [[nodiscard]] std::vector<gemm::Problem> problems() const;
};

/// Each but the pipeline may be repeated.
struct ChoiceOptions {
  using Words = std::vector<std::string>;
  std::string pipeline = "auto";
  Words blocks;
  Words warps;
  Words threads;
  Words stages;
  Words copy_bytes;
  Words clusters;
  Words bands;
  Words partitions;
  Words splits;
  Words stores;

  void add_to(Arguments& arguments, bool offers_all_pipelines = false);
  /// Every combination of the values given.
  [[nodiscard]] std::vector<gemm::Choice> choices() const;
};

}  // namespace lw::cli
