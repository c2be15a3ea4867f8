// Holding a form's results on an executor to its model.
#pragma once

#include <lanewise/validators/harness/executor.hpp>
#include <lanewise/validators/harness/outcome.hpp>
#include <lanewise/validators/harness/trials.hpp>

namespace lw::validators {

struct CheckSettings {
  Level level = Level::quick;
  std::uint64_t seed = 1;
};

/// A check of `form` that has not run yet.
Check blank_check(const Form& form);

/// Feeds raw words in, compares raw words out, and shrinks and classifies the first failure. Throws Abandoned where
/// another thread's kernel has faulted.
FormCheck check_form(Executor& executor, const reference::Model& model, const CheckSettings& settings);

/// The same for any harnesses and runs. `blank` names the check.
FormCheck check_runs(Executor& executor, const Harnesses& harnesses, std::span<const Run> runs,
                     const CheckSettings& settings, const Check& blank);

}  // namespace lw::validators
