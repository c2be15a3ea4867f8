// What `gemm --fuzz` found.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/formats/results.hpp>
#include <lanewise/formats/validation.hpp>

namespace lw::formats {

struct FuzzOutcome {
  Status status = Status::passed;
  std::string reason;
  std::optional<double> worst_error;  ///< Over its bound, if the verifier ran.
};

struct FuzzCase {
  int index = 0;
  std::string problem;
  std::string kernel;
  std::optional<FuzzOutcome> outcome;  ///< Unset until it is known.
  std::string command;                 ///< Runs this case alone.
};

struct FuzzResult {
  Machine machine;
  std::uint64_t seed = 0;
  bool interrupted = false;
  std::vector<FuzzCase> cases;

  [[nodiscard]] int count(Status status) const;
  [[nodiscard]] std::size_t kernels() const;
  [[nodiscard]] double worst_error() const;
};

void to_json(Json& json, const FuzzCase& one);
void from_json(const Json& json, FuzzCase& one);

/// The result that `gemm --fuzz --json` prints, and the way back.
Json to_result(const FuzzResult& result);
FuzzResult fuzz_result_of(const Json& result);

}  // namespace lw::formats
