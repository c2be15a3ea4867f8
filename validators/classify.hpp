// What kind of fault a wrong trial points to, found by asking the executor further questions.
#pragma once

#include <lanewise/validators/executor.hpp>

namespace lw::validators {

struct FailedTrial {
  std::span<const Word> inputs;
  std::span<const Word> expected;
  std::span<const Word> got;
};

struct Verdict {
  std::string kind;  ///< See `formats::Failure::kind`.
  std::string cause;
  bool repeats = true;  ///< Whether these inputs fail wherever and whenever they run.
};

Verdict classify(Executor& executor, const Harness& harness, const FailedTrial& failed);

}  // namespace lw::validators
