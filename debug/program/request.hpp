// What a user asks of `check --run` and `check --call`.
#pragma once

#include <lanewise/debug/check/request.hpp>

namespace lw::debug {

struct ProgramRequest {
  KernelRequest options;  ///< Those that `check` has for one kernel too. `kernel` picks the launches to judge.
  std::vector<std::filesystem::path> files;  ///< Sources, or one program that is already built.
  std::vector<std::string> arguments;        ///< The program's own.
  std::string call;                          ///< Code that is to run in place of `main`.
  bool is_whole = false;                     ///< Nothing is sampled or skipped, however long it takes.
  double silence_seconds = 30;               ///< The host code counts as hung after so long without a CUDA call.
};

}  // namespace lw::debug
