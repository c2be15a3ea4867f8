// From a user's file to PTX that ptxas takes, and a program that the emulator runs.
#pragma once

#include <lanewise/runtime/offline_compiler.hpp>
#include <lanewise/validators/kernel_check/request.hpp>

namespace lw::validators::kernel_check {

struct Build {
  std::string source;       ///< Without comments. Empty for PTX.
  std::string source_file;  ///< As the line information names it. Empty for PTX.
  std::string own_code;     ///< The source and its own headers, preprocessed. Empty if it has no host code.
  std::string ptx;
  std::string debug_ptx;  ///< Empty if there is no -G build.
  Arch arch;
  bool assembled = false;  ///< False without ptxas.
  std::vector<runtime::PtxasError> refusals;
};

/// For the requested target, or else the lowest from sm_80 on that takes the kernel and does not compile it away.
Build build(const KernelRequest& request);

/// Loads a kernel. The compiler places an asm statement on its last lines, and this moves it to its first.
emulator::Program load_kernel(const Build& built, const std::string& ptx, const std::string& symbol);

}  // namespace lw::validators::kernel_check
