// Advice on multiplies that the target has no instruction for.
#pragma once

#include <lanewise/validators/kernel_check/judge.hpp>

namespace lw::validators::kernel_check {

std::vector<Verdict> emulated_forms(const emulator::Program& program, const emulator::Run& run);

}  // namespace lw::validators::kernel_check
