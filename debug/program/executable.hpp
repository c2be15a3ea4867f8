// The program to run: built from a user's sources, or theirs already.
#pragma once

#include <lanewise/debug/check/arguments.hpp>
#include <lanewise/debug/findings/findings.hpp>
#include <lanewise/debug/program/request.hpp>

namespace lw::debug {

struct Executable {
  std::filesystem::path path;
  std::filesystem::path library;  ///< The stand-in, which has all of CUDA's names in its folder.
  std::optional<Arch> arch;       ///< Unset if only the program's own PTX can tell.
  bool is_ours = false;           ///< Whether it was built here.
  std::vector<std::string> debug_ptx;
  std::vector<std::string> notes;
  std::vector<Finding> refusals;  ///< By ptxas. If there are any, nothing was built.
};

/// All that it writes goes into `folder`. For a call, the program takes the addresses of the `declared` buffers as its
/// arguments. Throws BadInput and Unavailable.
Executable make_executable(const ProgramRequest& request, const KernelSetup& declared,
                           const std::filesystem::path& folder);

}  // namespace lw::debug
