// The GEMM on many random problems, each verified as `GemmVerifier` does.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include <lanewise/formats/results.hpp>
#include <lanewise/validators/progress.hpp>

namespace lw::validators {

struct GemmFuzz {
  int count = 2000;
  std::uint64_t seed = 1;
  std::optional<int> only;  ///< One problem's number, from 0.
  int gpu = 0;
  std::chrono::milliseconds time_limit = std::chrono::seconds(30);  ///< For one problem, after which it counts as hung.
  OnProgress progress = ignore_progress;
};

/// The result that `gemm --fuzz --json` prints. It works in child processes, so see `run_children` for what that asks
/// of the caller. A kernel that faults or hangs fails that problem and skips its others, and the rest go on.
formats::Json fuzz_gemm(const GemmFuzz& fuzz);

}  // namespace lw::validators
