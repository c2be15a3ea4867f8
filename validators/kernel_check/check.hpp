// Runs a user's kernel in the emulator, and explains what is wrong with it.
#pragma once

#include <filesystem>

#include <lanewise/validators/kernel_check/request.hpp>
#include <lanewise/emulator/emulator.hpp>
#include <lanewise/formats/kernel_report.hpp>

namespace lw::validators {

using formats::KernelReport;

/// Throws BadInput, or Unavailable for a missing tool or an instruction that the emulator lacks.
KernelReport check_kernel(const KernelRequest& request);

/// What the user said of the results, beyond the names of the buffers.
struct Intent {
  std::vector<std::string> expectations;  ///< NAME=FILE.
  formats::Tolerance tolerance;
  std::optional<double> alpha;
  std::optional<double> beta;
};

/// Judges a finished run. Buffers named A, B, D and perhaps C declare that D = alpha x A x B + beta x C.
KernelReport judge_run(const emulator::Program& program, const emulator::Run& run, const std::string& file,
                       const Intent& intent = {});

}  // namespace lw::validators
