// The validation suite: many forms, on one GPU or several.
#pragma once

#include <lanewise/runtime/children.hpp>
#include <lanewise/validators/form_check.hpp>
#include <lanewise/validators/progress.hpp>

namespace lw::validators {

struct SuiteOptions {
  std::string pattern;
  CheckSettings settings;
  std::vector<int> gpus{0};
  /// Called in each GPU's child process.
  std::function<std::unique_ptr<Executor>(int gpu)> open = [](int gpu) { return gpu_executor(gpu); };
  std::function<Models(Arch)> models = standard_models;
  OnProgress progress = ignore_progress;
  /// A child that is stuck in the executor for this long counts as hung.
  std::chrono::milliseconds silence_limit = runtime::default_silence_limit;
};

struct SuiteResult {
  formats::Validation validation;
  std::map<int, formats::Recording> recordings;  ///< By GPU.
};

/// Runs the GPUs side by side, each in a child process: see `run_children` for what that asks of the caller. A kernel
/// that faults or hangs fails its own check, and a new child goes on with the rest. After Ctrl-C, the checks that had
/// not ended count as skipped.
SuiteResult run_suite(const SuiteOptions& options);

}  // namespace lw::validators
