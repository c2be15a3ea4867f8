#include <lanewise/validators/kernel_check/check.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/emulator/ptx/errors.hpp>
#include <lanewise/validators/kernel_check/device.hpp>
#include <lanewise/validators/kernel_check/kernel_names.hpp>
#include <lanewise/validators/kernel_check/launch.hpp>
#include <lanewise/validators/kernel_check/refusals.hpp>
#include <lanewise/validators/kernel_check/report.hpp>

namespace lw::validators {
namespace {

using namespace kernel_check;
constexpr std::int64_t debug_step_limit = 4'000'000;

/// The nearest line from `line` on that has code.
int line_with_code(const emulator::Program& program, int line) {
  int best = 0;
  for (const emulator::Location& place : program.locations) {
    std::vector<int> lines = place.callers;
    lines.push_back(place.line);
    for (const int one : lines) best = one >= line && (best == 0 || one < best) ? one : best;
  }
  if (best == 0) throw BadInput(fmt::format("--dump {}: the kernel has no code at or after that line.", line));
  return best;
}

bool is_unset_variable(const emulator::Fault& fault) {
  return fault.matters && fault.detail == emulator::Fault::Detail::thread_private;
}

/// The optimiser is free to give an unset variable any value, and so leaves no trace of it.
std::vector<Ranked> unset_variables(const Build& built, const std::string& symbol, emulator::Launch launch,
                                    const std::string& file, std::vector<std::string>& notes) {
  launch.first_cluster_only = true;
  launch.step_limit = std::min(launch.step_limit, debug_step_limit);
  try {
    if (built.debug_ptx.empty()) throw Unavailable("there is no -G build.");
    const emulator::Program program = load_kernel(built, built.debug_ptx, symbol);
    const emulator::Run run = emulator::run(program, std::move(launch));
    std::vector<Verdict> verdicts;
    for (const emulator::Fault& fault : run.faults) {
      if (is_unset_variable(fault)) verdicts.push_back({fault});
    }
    notes.push_back(fmt::format("Looked for unset variables in a -G build, through {} first block.",
                                run.finished ? "the" : "part of the"));
    return findings_of(program, run, verdicts, file);
  } catch (const std::runtime_error& error) {
    notes.push_back(fmt::format("Did not look for unset variables that the optimiser hides: {}", error.what()));
    return {};
  }
}

void compare_with_device(const Build& built, const emulator::Program& program, Setup setup, const emulator::Run& run,
                         const std::string& file, KernelReport& report) {
  if (!run.finished) {
    report.covered.emplace_back("Did not run it on the GPU, where it might hang.");
    return;
  }
  for (std::size_t i = 0; i < run.buffers.size(); ++i) setup.launch.buffers[i].grow(run.buffers[i].bytes.size());
  if (!setup.launch.shared_bytes) setup.launch.shared_bytes = run.shared_bytes_used;
  const DeviceRun real = run_in_child(built.ptx, program.functions[program.kernel].name, setup);
  if (!real.failure.empty() || real.arch == run.arch) return judge_device(run, real, file, report);
  setup.launch.arch = real.arch;
  judge_device(emulator::run(program, setup.launch), real, file, report);
}

}  // namespace

KernelReport check_kernel(const KernelRequest& request) {
  const Build built = build(request);
  const std::string file = request.file.string();
  emulator::Program program;
  try {
    program = load_kernel(built, built.ptx, choose_kernel(built.ptx, request.kernel));
  } catch (const emulator::UnreadablePtx& error) {
    // ptxas has read what the emulator could not, so the gap is the emulator's.
    if (built.refusals.empty() && built.assembled) throw Unavailable(error.what());
    if (built.refusals.empty()) throw;
  } catch (const BadInput&) {
    if (built.refusals.empty()) throw;
  }
  if (!built.refusals.empty()) {
    return {program.functions.empty() ? request.kernel : readable_name(program.functions[program.kernel].name),
            built.arch,
            refusals_in(built, program, file),
            {"Did not run the kernel, since it does not assemble."}};
  }
  std::vector<std::string> notes;
  if (!built.assembled) notes.emplace_back("No ptxas here takes this PTX, so its legality was not checked.");
  const Setup setup = prepare(request, built, program, notes);
  emulator::Launch launch = setup.launch;
  if (request.dump_line != 0) launch.dump_line = line_with_code(program, request.dump_line);
  const emulator::Run run = emulator::run(program, std::move(launch));
  if (!request.shared_bytes && run.shared_bytes_used > 0) {
    notes.push_back(fmt::format("It used {} bytes of dynamic shared memory; give --shared to hold it to a size.",
                                run.shared_bytes_used));
  }
  if (request.dump_line != 0 && run.dumps.empty())
    notes.push_back(fmt::format("Line {} never ran, or touched no data.", request.dump_line));
  std::vector<Ranked> unset;
  const bool found_unset = std::ranges::any_of(run.faults, is_unset_variable);
  if (request.debug_build && !built.source_file.empty() && run.finished && !found_unset) {
    unset = unset_variables(built, program.functions[program.kernel].name, setup.launch, file, notes);
  }
  KernelReport report = make_report(program, run, file, request.expectations, std::move(unset));
  report.covered.insert(report.covered.end(), notes.begin(), notes.end());
  if (request.on_device) compare_with_device(built, program, setup, run, file, report);
  return report;
}

}  // namespace lw::validators
