// Naming the cause of a failure, and shrinking its inputs.
#pragma once

#include <lanewise/validators/harness/executor.hpp>

namespace lw::validators {

struct FailedTrial {
  std::span<const Word> inputs;
  std::span<const Word> expected;
  std::span<const Word> got;
};

struct Classification {
  std::string kind;  ///< See `formats::Failure::kind`.
  std::string cause;
  bool repeats = true;  ///< Whether these inputs fail wherever and whenever they run.
};

Classification classify(Executor& executor, const Harness& harness, const FailedTrial& failed);

/// Zeroes elements of a failing trial's A, B and C until zeroing any one more would mend it. Lists those that are
/// left, and then the wrong result that they give.
std::vector<std::string> shrink(Executor& executor, const MultiplyHarness& harness, std::span<const Word> trial);

}  // namespace lw::validators
