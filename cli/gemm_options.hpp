// The flags that `gemm`, `tiles` and `tune` share.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/cli/command.hpp>
#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/microbench/gemm/suites.hpp>

namespace lw::cli {

/// Types, scales and layout.
struct OperandOptions {
  std::string dtype = name(gemm::Problem{}.type);
  std::string b_dtype;
  std::string out_dtype;
  std::string scales;
  bool sparse = false;
  std::string layout = gemm::layout_name(gemm::Problem{}.a_order, gemm::Problem{}.b_order);

  void add_to(Arguments& arguments);
  [[nodiscard]] gemm::Problem problem() const;
};

struct ProblemOptions {
  std::optional<int> m;
  std::optional<int> n;
  std::optional<int> k;
  std::string shapes;
  std::vector<std::string> suites;
  OperandOptions operands;
  int batches = gemm::Problem{}.batches;
  double alpha = gemm::Problem{}.alpha;
  double beta = gemm::Problem{}.beta;
  bool bias = false;
  std::string activation = name(gemm::Fusion{}.activation);
  bool residual = false;
  bool gated = false;
  bool invariant = false;

  void add_to(Arguments& arguments);
  [[nodiscard]] std::vector<microbench::SuiteCase> cases(std::uint64_t seed = 1) const;
};

/// The GEMM's settings. Each but the pipeline may be repeated.
class ChoiceOptions {
 public:
  void add_to(Arguments& arguments, bool offers_all_pipelines = false);
  /// Every combination of the values given.
  [[nodiscard]] std::vector<gemm::Choice> choices() const;
  [[nodiscard]] bool all_pipelines() const { return pipeline_ == all; }

 private:
  static constexpr const char* automatic = "auto";
  static constexpr const char* all = "all";

  std::string pipeline_ = automatic;
  std::map<std::string, std::vector<std::string>> values_;
};

}  // namespace lw::cli
