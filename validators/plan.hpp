// How many trials a level gives a form.
#pragma once

#include <vector>

#include <lanewise/validators/form_choice.hpp>
#include <lanewise/validators/harness.hpp>

namespace lw::validators {

/// The trials of one input class through one harness.
struct Run {
  int variant = 0;
  InputClass inputs = InputClass::random_bits;
  int trials = 0;
};

std::vector<Run> runs_for(const Harnesses& harnesses, Level level);

}  // namespace lw::validators
