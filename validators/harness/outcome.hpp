// The outcome of a check, and the runs that a recording keeps of it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/validators/harness/trials.hpp>
#include <lanewise/validators/result/recording.hpp>
#include <lanewise/validators/result/validation.hpp>

namespace lw::validators {

struct FormCheck {
  Check check;
  std::vector<RecordedRun> runs;            ///< Empty unless every run ended.
  bool lost_gpu = false;                    ///< The kernel faulted or hung.
  std::optional<NumericsFinding> numerics;  ///< Of a check of that kind.
};

Failure& fail(Check& check, std::string kind, std::string cause);

/// Runs `work`, and says whether it ended. If a kernel cannot run, the check is skipped; if one faults, hangs or does
/// not compile, it fails. Abandoned passes through.
bool guarded(FormCheck& result, const std::function<void()>& work);

void count_run(Check& check, const Harness& harness, const Run& run);

/// Says in which run a failure came.
void locate(Failure& failure, const Harness& harness, const Run& run);

/// Inputs count too: most are packed through the layouts, so a changed layout could otherwise cancel itself.
std::uint64_t digest_trials(std::uint64_t so_far, const Setup& setup, std::span<const Word> trials,
                            std::span<const Word> outputs);

}  // namespace lw::validators
