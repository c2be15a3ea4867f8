// One form against its model: on an executor, or from a recording.
#pragma once

#include <lanewise/formats/recording.hpp>
#include <lanewise/validators/executor.hpp>
#include <lanewise/validators/plan.hpp>

namespace lw::validators {

struct CheckSettings {
  Level level = Level::quick;
  std::uint64_t seed = 1;
};

struct FormCheck {
  formats::Check check;
  std::vector<formats::RecordedRun> runs;            ///< Empty unless every run ended.
  bool lost_gpu = false;                             ///< The kernel faulted or hung.
  std::optional<formats::NumericsFinding> numerics;  ///< Of a check of that kind.
};

/// A check of `form` that has not run yet.
formats::Check blank_check(const Form& form);

/// Feeds raw words in, compares raw words out, and shrinks and classifies the first failure. Throws Abandoned where
/// another thread's kernel has faulted.
FormCheck check_form(Executor& executor, const reference::Model& model, const CheckSettings& settings);

/// Holds `model` to what a GPU once answered. Throws BadInput for runs that this release does not have.
formats::Check replay_form(const reference::Model& model, const formats::RecordedForm& recorded, std::uint64_t seed);

}  // namespace lw::validators
