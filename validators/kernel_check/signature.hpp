// What a kernel's symbol and source say about its parameters.
#pragma once

#include <lanewise/validators/kernel_check/build.hpp>

namespace lw::validators::kernel_check {

struct Parameter {
  std::string name;
  bool is_pointer = false;
  std::string type;  ///< As `--arg` spells it, of the pointee for a pointer. Empty if it is unknown.
};

std::vector<Parameter> parameters_of(const Build& built, const emulator::Program& program);

}  // namespace lw::validators::kernel_check
