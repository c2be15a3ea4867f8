// Running a user's kernel in the emulator, and explaining what is wrong with it.
#pragma once

#include <filesystem>

#include <lanewise/debug/check/build.hpp>
#include <lanewise/debug/check/report.hpp>
#include <lanewise/debug/check/request.hpp>
#include <lanewise/debug/findings/findings.hpp>
#include <lanewise/debug/judge/terms.hpp>
#include <lanewise/emulator/emulator.hpp>

namespace lw::debug {

/// Throws BadInput, or Unavailable for a missing tool or an instruction that the emulator lacks.
KernelReport check_kernel(const KernelRequest& request);

/// Judges a finished run. Buffers named A, B, D and perhaps C declare that D = alpha x A x B + beta x C.
KernelReport judge_run(const emulator::Program& program, const emulator::Run& run, const std::string& file,
                       const Intent& intent = {});

}  // namespace lw::debug
