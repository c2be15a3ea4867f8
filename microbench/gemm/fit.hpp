// Fitting dispatch's cost model to timings, and the result of `fit`.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <lanewise/gemm/dispatch/wgmma_cost.hpp>
#include <lanewise/microbench/gemm/fit_timings.hpp>

namespace lw::microbench {

/// How much longer the model's first choice takes than the fastest kernel that was timed, as a fraction.
struct Regret {
  int shapes = 0;
  double mean = 0;
  double worst = 0;
};

struct FitResult {
  FitTimings timings;
  gemm::Coefficients coefficients;
  Regret before;                              ///< Of the built-in coefficients, on the held-out shapes.
  Regret fitted;                              ///< Of the new ones, on the shapes that they were fitted to.
  Regret held_out;                            ///< Of the new ones, on every seventh shape, which the fit does not see.
  bool measured = false;                      ///< Whether the timings were made just now.
  std::optional<std::filesystem::path> file;  ///< Where dispatch will find the coefficients, if they were stored.
};

/// Starts from the built-in coefficients. Kernels that dispatch no longer considers are left out. Throws BadInput if
/// too few timings remain.
FitResult fit_model(FitTimings timings);

/// The GPU that the timings were made on, as far as dispatch knows it.
runtime::Device timed_device(const FitTimings& timings);

support::Json to_result(const FitResult& fit);
std::string fit_text(const FitResult& fit);

}  // namespace lw::microbench
