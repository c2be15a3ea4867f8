// Running a user's kernel in the emulator, and explaining what is wrong with it.
#pragma once

#include <functional>

#include <lanewise/debug/check/arguments.hpp>
#include <lanewise/debug/check/report.hpp>
#include <lanewise/debug/check/request.hpp>
#include <lanewise/debug/findings/findings.hpp>
#include <lanewise/debug/judge/terms.hpp>
#include <lanewise/emulator/emulator.hpp>

namespace lw::debug {

/// Throws BadInput, or Unavailable for a missing tool or an instruction that the emulator lacks.
KernelReport check_kernel(const KernelRequest& request);

/// Judges a finished run. Buffers named A, B, D and perhaps C declare that D = alpha x A x B + beta x C. Any
/// other product is inferred.
KernelReport judge_run(const emulator::Program& program, const emulator::Run& run, const std::string& file,
                       const Intent& intent = {});

/// What ptxas has against a build, at the lines of its source. `file` is named where the build gives no other.
std::vector<Finding> refusals_in(const Build& built, const std::string& file);

/// What the options declare.
Intent intent_of(const KernelRequest& request, const KernelSetup& setup);

/// Loads the -G build of a kernel into its first argument, and runs it.
using DebugRun = std::function<emulator::Run(emulator::Program&, emulator::Launch)>;

/// The optimiser is free to give an unset variable or an overflowing int any value, and so leaves no trace of them.
/// This looks for them in a launch's first cluster, and adds to what is `said` how far it got.
std::vector<Ranked> hidden_faults(emulator::Launch launch, const std::string& file, const DebugRun& run_unoptimised,
                                  KernelReport& said);

}  // namespace lw::debug
