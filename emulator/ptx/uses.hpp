// What a kernel does with the values that it reads, as far as its text shows.
#pragma once

#include <lanewise/emulator/ptx/program.hpp>

namespace lw::emulator {

/// Sets `Instruction::use` of each volatile load and compare-and-swap.
void find_uses(Program& program);

}  // namespace lw::emulator
