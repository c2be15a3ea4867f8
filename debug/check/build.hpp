// Compiling a user's file for the target that it asks for.
#pragma once

#include <string_view>
#include <vector>

#include <lanewise/debug/check/request.hpp>
#include <lanewise/emulator/ptx/program.hpp>
#include <lanewise/ptx_atoms/targets.cuh>
#include <lanewise/runtime/compiler/offline_compiler.hpp>
#include <lanewise/runtime/compiler/ptxas_report.hpp>

namespace lw::debug {

struct Build {
  std::string source;       ///< Without comments. Empty for PTX.
  std::string source_file;  ///< As the line information names it. Empty for PTX.
  std::string own_code;     ///< The source and its own headers, preprocessed. Empty if it has no host code.
  std::string notes;        ///< Where its headers were found, a sentence on each line.
  std::string ptx;
  std::string debug_ptx;  ///< Empty if there is no -G build.
  Arch arch;
  bool assembled = false;  ///< False without ptxas.
  std::vector<runtime::PtxasError> refusals;
};

/// For the requested target, or else the lowest from sm_80 on that takes the kernel and does not compile it away.
Build build(const KernelRequest& request);

/// A source without its comments. Throws BadInput.
std::string read_source(const std::filesystem::path& file);

/// The targets to try, in order: those that a source's guards and instructions ask for, and from `usual` on.
std::vector<Arch> candidate_archs(std::string_view source, Arch usual);

/// Whether ptxas objects to the target, so that another may do.
bool wants_other_target(const std::vector<runtime::PtxasError>& refusals);

/// The file in which PTX's line information says that a kernel starts, or nothing.
std::string kernel_file(std::string_view ptx, const std::string& symbol);

/// Loads a kernel. The compiler places an asm statement on its last lines, and this moves it to its first.
emulator::Program load_kernel(const Build& built, const std::string& ptx, const std::string& symbol);

/// No older target is assumed unless the kernel exists only for that.
inline constexpr Arch oldest_assumed{80};

/// Whether a kernel stores nothing, and prints nothing unless it then traps.
bool does_nothing(const emulator::Program& program);

}  // namespace lw::debug
