// The validation suite: many forms, on one GPU or several, or from a recording.
#pragma once

#include <lanewise/runtime/children.hpp>
#include <lanewise/validators/form_check.hpp>

namespace lw::validators {

using OnProgress = std::function<void(std::size_t done, std::size_t total, std::string_view last)>;

struct SuiteOptions {
  std::string pattern;
  CheckSettings settings;
  std::vector<int> gpus{0};
  /// Called in each GPU's child process.
  std::function<std::unique_ptr<Executor>(int gpu)> open = [](int gpu) { return gpu_executor(gpu); };
  std::function<Models(Arch)> models = standard_models;
  OnProgress progress = [](std::size_t, std::size_t, std::string_view) {};
  /// A child that reports nothing for this long counts as hung.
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

/// Checks forms on all cores of this process, and calls `report`, from any thread, as each ends. It stops early once
/// a kernel has faulted or hung.
void check_forms(Executor& executor, const Models& models, std::span<const Form> forms, const CheckSettings& settings,
                 const std::function<void(const FormCheck&)>& report);

/// Holds the models to a recording. Of the options it uses the pattern, the models and the progress.
formats::Validation replay(const formats::Recording& recording, const SuiteOptions& options = {});

}  // namespace lw::validators
