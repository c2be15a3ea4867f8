// Bring-up: every tensor core of every SM kept busy on known answers.
#pragma once

#include <lanewise/validators/soak_launch.cuh>
#include <lanewise/validators/suite.hpp>

namespace lw::validators {

struct SoakOptions {
  double seconds = 10;
  /// Spoils one known answer by a bit, to show that a wrong bit is caught and reported.
  bool plant_fault = false;
};

/// The widest form of each input type that the GPU runs on its tensor cores, or those that `pattern` matches.
std::vector<Form> soak_forms(std::string_view pattern, Arch arch);

std::string soak_source(const Form& form);

/// What one form's log means. `sms` is how many the GPU has.
formats::Check soak_check(const MultiplyHarness& harness, const SoakLog& log, int sms);

/// Uses the suite's pattern, seed, GPUs, models and progress. Like `run_suite`, it works in child processes.
formats::Validation soak(const SuiteOptions& suite, const SoakOptions& options);

namespace detail {
formats::Check blank_soak_check(const Form& form);
}  // namespace detail

}  // namespace lw::validators
