// From a soak kernel's log to a check.
#pragma once

#include <lanewise/validators/multiply_harness.hpp>
#include <lanewise/validators/soak_launch.cuh>

namespace lw::validators {

formats::Check blank_soak_check(const Form& form);

/// What one form's log means. `sms` is how many the GPU has.
formats::Check soak_check(const MultiplyHarness& harness, const SoakLog& log, int sms);

/// Once the soak has run its course, a check that has still not reached every tensor core fails.
void end_soak(formats::Check& check);

}  // namespace lw::validators
