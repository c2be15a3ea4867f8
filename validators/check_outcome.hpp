// How a check of any kind ends.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/formats/recording.hpp>
#include <lanewise/formats/validation.hpp>

namespace lw::validators {

struct FormCheck {
  formats::Check check;
  std::vector<formats::RecordedRun> runs;            ///< Empty unless every run ended.
  bool lost_gpu = false;                             ///< The kernel faulted or hung.
  std::optional<formats::NumericsFinding> numerics;  ///< Of a check of that kind.
};

formats::Failure& fail(formats::Check& check, std::string kind, std::string cause);

/// Runs `work`, and says whether it ended. If a kernel cannot run, the check is skipped; if one faults, hangs or does
/// not compile, it fails. Abandoned passes through.
bool guarded(FormCheck& result, const std::function<void()>& work);

}  // namespace lw::validators
