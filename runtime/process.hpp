// Other programs, started without a shell.
#pragma once

#include <string>
#include <vector>

#include <lanewise/runtime/scratch_folder.hpp>

namespace lw::runtime {

struct ProcessResult {
  int status = 0;  ///< The exit status, or 128 plus the signal that ended it.
  std::string out;
  std::string err;
};

/// Runs `command[0]`, a path or a name on PATH, with no input, and waits. Throws Unavailable if it cannot start.
ProcessResult run_process(const std::vector<std::string>& command);

}  // namespace lw::runtime
