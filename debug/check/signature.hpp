// A file's kernels, and their parameters.
#pragma once

#include <string>

#include <lanewise/debug/check/build.hpp>

namespace lw::debug {

struct KernelParameter {
  std::string name;
  bool is_pointer = false;
  std::string type;  ///< As `--arg` spells it, of the pointee for a pointer. Empty if it is unknown.
};

std::vector<KernelParameter> parameters_of(const Build& built, const emulator::Program& program);

/// "gemm", without its scope or template arguments.
std::string bare_name(const std::string& symbol);

/// "ns::gemm<16, float>", from its symbol.
std::string readable_name(const std::string& symbol);

/// A variable that, if the PTX has it, points to the kernel that is wanted.
inline constexpr std::string_view named_kernel = "lanewise_kernel";

/// The symbol of the one kernel that `wanted` names. Throws BadInput with the choices.
std::string choose_kernel(const std::string& ptx, const std::string& wanted);

/// The same kernel's symbol in another build, where an anonymous namespace has another name.
std::string twin_in(const std::string& ptx, const std::string& symbol);

}  // namespace lw::debug
