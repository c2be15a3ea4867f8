// Bring-up: every tensor core of every SM kept busy on known answers.
#pragma once

#include <lanewise/validators/suite.hpp>

namespace lw::validators {

struct SoakOptions {
  double seconds = 10;
  /// Spoils one known answer by a bit, to show that a wrong bit is caught and reported.
  bool plant_fault = false;
};

/// Uses the suite's pattern, seed, GPUs, models and progress. Like `run_suite`, it works in child processes.
formats::Validation soak(const SuiteOptions& suite, const SoakOptions& options);

}  // namespace lw::validators
