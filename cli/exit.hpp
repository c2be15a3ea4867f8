#pragma once

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::cli {

enum class Exit {
  ok = 0,
  check_failed = static_cast<int>(ErrorStatus::failed),
  bad_input = static_cast<int>(ErrorStatus::bad_input),
  unavailable = static_cast<int>(ErrorStatus::unavailable),
  interrupted = 130
};

/// How a run of checks ended.
struct RunEnd {
  bool any_failed = false;
  bool interrupted = false;
  bool any_passed = true;
};

/// A failure outranks Ctrl-C, since it stands whatever the remaining checks would have said.
constexpr Exit exit_of(RunEnd outcome) {
  if (outcome.any_failed) return Exit::check_failed;
  if (outcome.interrupted) return Exit::interrupted;
  return outcome.any_passed ? Exit::ok : Exit::unavailable;
}

}  // namespace lw::cli
