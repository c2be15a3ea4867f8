// One form against its model, on an executor.
#pragma once

#include <lanewise/validators/check_outcome.hpp>
#include <lanewise/validators/executor.hpp>
#include <lanewise/validators/plan.hpp>

namespace lw::validators {

struct CheckSettings {
  Level level = Level::quick;
  std::uint64_t seed = 1;
};

/// A check of `form` that has not run yet.
formats::Check blank_check(const Form& form);

/// Feeds raw words in, compares raw words out, and shrinks and classifies the first failure. Throws Abandoned where
/// another thread's kernel has faulted.
FormCheck check_form(Executor& executor, const reference::Model& model, const CheckSettings& settings);

}  // namespace lw::validators
