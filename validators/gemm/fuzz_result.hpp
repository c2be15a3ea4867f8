// The result of `gemm --fuzz`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/output/result.hpp>
#include <lanewise/validators/result/validation.hpp>

namespace lw::validators {

struct FuzzOutcome {
  Status status = Status::passed;
  std::string reason;
  std::optional<double> worst_error;  ///< Over its bound, if the verifier ran.
  int predicted_outputs = 0;
};

struct FuzzCase {
  int index = 0;
  std::string problem;
  std::string kernel;
  std::optional<FuzzOutcome> outcome;  ///< Unset until it is known.
  std::string command;                 ///< Runs this case alone.
};

struct FuzzResult {
  output::Machine machine;
  std::uint64_t seed = 0;
  bool interrupted = false;
  std::vector<FuzzCase> cases;

  [[nodiscard]] int count(Status status) const;
  [[nodiscard]] std::size_t kernels() const;
  [[nodiscard]] double worst_error() const;
  [[nodiscard]] long long predicted_outputs() const;
};

void to_json(support::Json& json, const FuzzCase& one);
void from_json(const support::Json& json, FuzzCase& one);

/// The result that `gemm --fuzz --json` prints.
support::Json to_result(const FuzzResult& result);

/// A campaign's totals, and each problem that failed, or was the first skipped for its reason, with the command that
/// repeats it.
std::string gemm_fuzz_text(const FuzzResult& campaign, bool colour);

/// The line that opens the text of `gemm`, and a blank line.
std::string gemm_heading(const output::Machine& machine, const std::optional<std::string>& cublas_version = {});

}  // namespace lw::validators
