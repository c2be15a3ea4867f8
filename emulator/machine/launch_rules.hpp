#pragma once

#include <lanewise/emulator/emulator.hpp>

namespace lw::emulator {

/// Throws BadInput if a GPU, the kernel or the emulator does not take such a launch.
void check_launch(const Program& program, const Launch& launch);

}  // namespace lw::emulator
