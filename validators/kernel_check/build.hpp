// From a user's file to PTX that ptxas takes.
#pragma once

#include <lanewise/validators/kernel_check/check.hpp>

namespace lw::validators::kernel_check {

/// One of ptxas' errors.
struct Refusal {
  int ptx_line = 0;
  std::string message;
};

struct Build {
  std::string source;       ///< Without comments. Empty for PTX.
  std::string source_file;  ///< As the line information names it. Empty for PTX.
  std::string ptx;
  std::string debug_ptx;  ///< Empty if there is no -G build.
  Arch arch;
  bool assembled = false;  ///< False without ptxas.
  std::vector<Refusal> refusals;
};

/// For the requested target, or else the lowest from sm_80 on that takes the kernel.
Build build(const KernelRequest& request);

/// Machine code in which nothing is fused that the PTX keeps apart.
std::string assemble_unfused(const std::string& ptx, Arch arch);

}  // namespace lw::validators::kernel_check
