#pragma once

#include <lanewise/validators/executor.hpp>

namespace lw::validators {

/// Zeroes elements of a failing trial's A, B and C until zeroing any one more would mend it. Lists those that are
/// left, and then the wrong result that they give.
std::vector<std::string> shrink(Executor& executor, const MultiplyHarness& harness, std::span<const Word> trial);

}  // namespace lw::validators
