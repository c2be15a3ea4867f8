// The built-in lists of GEMMs, and the ratios to cuBLASLt that they are meant to reach on an H100.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/gemm/config/choice.hpp>

namespace lw::microbench {

struct SuiteTarget {
  std::optional<double> mean;  ///< Geometric.
  std::optional<double> least;
};

struct SuiteCase {
  gemm::Problem problem;
  std::string suite;                 ///< Empty outside any.
  std::optional<std::string> group;  ///< The part of its suite, where parts have means and targets of their own.
  SuiteTarget target;
  std::optional<gemm::Choice> choice;  ///< In place of the job's.
  std::string step;                    ///< The technique that this choice adds to the one before.
  bool sustained = true;               ///< False in a suite of bursts only, and where "all" saves the time.
};

/// The last is "all".
std::vector<std::string> gemm_suite_names();

/// `base` gives all that a suite does not set itself. Targets are for the default `base`. With another, "all" is only
/// the suites that set nothing but shapes. `seed` is for "random". Throws BadInput for an unknown name.
std::vector<SuiteCase> gemm_suite_cases(std::string_view name, const gemm::Problem& base = {}, std::uint64_t seed = 1);

/// `base` at each of `shapes`, and then the cases of each suite, once however often it is named. With neither, one
/// large cube. Throws BadInput.
std::vector<SuiteCase> gemm_cases(std::span<const Shape> shapes, std::span<const std::string> suite_names,
                                  const gemm::Problem& base, std::uint64_t seed = 1);

/// The problems of those that leave the kernel open. Throws BadInput if there are none.
std::vector<gemm::Problem> open_problems(std::span<const SuiteCase> cases);

/// A suite's shapes, each once. Throws BadInput for an unknown name.
std::vector<Shape> gemm_suite(std::string_view name);

/// A linear layer's own shape, or with `tt` that of its input's gradient, or with `nt` that of its weight's.
Shape product_of_layer(Shape layer, std::string_view layout);

}  // namespace lw::microbench
