// Runs a user's kernel in the emulator, and explains what is wrong with it.
#pragma once

#include <filesystem>

#include <lanewise/emulator/emulator.hpp>
#include <lanewise/formats/kernel_report.hpp>

namespace lw::validators {

struct KernelRequest {
  std::filesystem::path file;  ///< .cu or .ptx.
  std::string kernel;          ///< May be empty if there is only one.
  std::optional<emulator::Dim3> grid;
  std::optional<emulator::Dim3> block;
  std::optional<emulator::Dim3> cluster;
  std::optional<int> shared_bytes;
  std::optional<Arch> arch;
  std::vector<std::string> arguments;  ///< One for each parameter, as `--arg` spells them, or none.
  std::vector<std::string> include_folders;
  std::vector<std::string> defines;
  std::vector<std::string> expectations;  ///< NAME=FILE.
  formats::Tolerance tolerance;
  std::int64_t step_limit = emulator::default_step_limit;
  int dump_line = 0;
  bool debug_build = true;  ///< Also look for uninitialized variables, in a -G build.
  bool on_device = false;   ///< This forks, so the caller must have one thread and must not have used CUDA.
};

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
