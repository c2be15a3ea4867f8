// What a kernel's symbol and source say about how to launch it.
#pragma once

#include <lanewise/validators/kernel_check/build.hpp>

namespace lw::validators::kernel_check {

struct Parameter {
  std::string name;
  bool is_pointer = false;
  std::string type;  ///< As `--arg` spells it, of the pointee for a pointer. Empty if it is unknown.
};

std::vector<Parameter> parameters_of(const Build& built, const emulator::Program& program);

/// Argument `index` of the source's own `<<<…>>>`, if it is made of constants.
std::optional<emulator::Dim3> launched_with(const Build& built, const std::string& symbol, std::size_t index);

}  // namespace lw::validators::kernel_check
