// What a kernel's symbol and source say about how to launch it.
#pragma once

#include <lanewise/validators/kernel_check/build.hpp>

namespace lw::validators::kernel_check {

/// "ns::gemm<16, float>", from its symbol.
std::string readable_name(const std::string& symbol);

/// The symbol of the one kernel that `wanted` names. Throws BadInput with the choices.
std::string choose_kernel(const std::string& ptx, const std::string& wanted);

/// Loads a kernel. The compiler places an asm statement on its last lines, and this moves it to its first.
emulator::Program load_kernel(const Build& built, const std::string& ptx, const std::string& symbol);

struct Parameter {
  std::string name;
  bool is_pointer = false;
  std::string type;  ///< As `--arg` spells it, of the pointee for a pointer. Empty if it is unknown.
};

std::vector<Parameter> parameters_of(const Build& built, const emulator::Program& program);

/// Argument `index` of the source's own `<<<…>>>`, if it is made of constants.
std::optional<emulator::Dim3> launched_with(const Build& built, const std::string& symbol, std::size_t index);

}  // namespace lw::validators::kernel_check
