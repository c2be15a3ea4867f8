#include <lanewise/validators/kernel_check/check.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/validators/kernel_check/device.hpp>
#include <lanewise/validators/kernel_check/findings.hpp>

namespace lw::validators {
namespace {

using namespace kernel_check;
using emulator::Dim3;
using emulator::volume;
using formats::FindingKind;
constexpr std::int64_t debug_step_limit = 4'000'000;
constexpr long long most_inferred_blocks = 16;

/// Adds the rule and the way out, where the catalogue knows more than ptxas says.
std::string advice_on(const emulator::Instruction& in, Arch arch) {
  const ParsedForm parsed =
      try_parse(in.text.data(), static_cast<int>(std::min<std::size_t>(in.text.size(), Text::capacity)));
  if (parsed.form.family == Family::cp_async && parsed.broken == Rule::none && in.args.size() > 2) {
    const auto size = static_cast<int>(in.args[2].value);
    if (copies(parsed.form, size)) return {};
    if (size > 16 || size < 1 || 4 % std::min(size, 4) != 0)
      return fmt::format(" cp.async moves 4, 8 or 16 bytes, not {}.", size);
    return size >= 4 ? " cp.async.cg moves only 16 bytes: use .ca, or copy 16."
                     : fmt::format(" cp.async moves 4, 8 or 16 bytes, not {}: copy {}, {} or {} elements at once.",
                                   size, 4 / size, 8 / size, 16 / size);
  }
  if (!in.text.starts_with("mma") && !in.text.starts_with("wgmma.mma") && in.text.find("matrix") == std::string::npos)
    return {};
  try {
    require_support(parse_form(in.text), arch);
  } catch (const BadInput& error) {
    return std::string("\n") + error.what();
  }
  return {};
}

/// Empty if all that ptxas refuses lies in other kernels.
std::vector<formats::Finding> refusals_in(const Build& built, const emulator::Program* program,
                                          const std::string& file) {
  std::vector<formats::Finding> findings;
  for (const Refusal& refusal : built.refusals) {
    formats::Finding finding{
        .kind = FindingKind::illegal_form,
        .file = file,
        .line = built.source_file.empty() ? refusal.ptx_line : 0,
        .message = fmt::format("ptxas refuses this for {}: {}.", target_name(built.arch), refusal.message)};
    const emulator::Instruction* culprit = nullptr;
    for (std::size_t i = 0; program != nullptr && i < program->code.size(); ++i) {
      const int distance = refusal.ptx_line - program->code[i].ptx_line;
      if (distance == 0 ||
          (distance > 0 && distance < 8 && (culprit == nullptr || culprit->ptx_line != refusal.ptx_line)))
        culprit = &program->code[i];
    }
    if (culprit != nullptr) {
      const emulator::Location& place = program->locations[culprit->location];
      if (!place.file.empty()) finding.file = place.file;
      finding.line = place.line;
      finding.related_lines = place.callers;
      finding.message += advice_on(*culprit, built.arch);
    }
    if (std::ranges::find(findings, finding.line, &formats::Finding::line) == findings.end())
      findings.push_back(finding);
  }
  return findings;
}

/// Takes what the request leaves out from the kernel's attributes, and then from the source's own launch.
Setup prepare(const KernelRequest& request, const Build& built, const emulator::Program& program,
              std::vector<std::string>& notes) {
  const std::string& symbol = program.functions[program.kernel].name;
  const auto stated = [](const Dim3& size) { return volume(size) > 0 ? std::optional(size) : std::nullopt; };
  const Dim3 fallback{program.uses("wgmma") ? warpgroup_lanes : warp_lanes, 1, 1};
  Setup setup;
  emulator::Launch& launch = setup.launch;
  launch.block = request.block.value_or(
      stated(program.required_block)
          .value_or(launched_with(built, symbol, 1).value_or(stated(program.largest_block).value_or(fallback))));
  launch.cluster = request.cluster.value_or(stated(program.cluster).value_or(Dim3{1, 1, 1}));
  const auto own_grid = launched_with(built, symbol, 0);
  launch.grid =
      request.grid.value_or(own_grid && volume(*own_grid) <= most_inferred_blocks ? *own_grid : launch.cluster);
  launch.shared_bytes = request.shared_bytes;
  launch.arch = built.arch;
  launch.step_limit = request.step_limit;
  if (!request.block || (!request.grid && volume(launch.grid) > 1)) {
    const auto text = [](const Dim3& size) { return fmt::format("{},{},{}", size[0], size[1], size[2]); };
    notes.push_back(fmt::format("Assumed --grid {} --block {}.", text(launch.grid), text(launch.block)));
  }
  if (!request.arguments.empty()) {
    bind_arguments(setup, program, request.arguments);
  } else if (std::string assumed = infer_arguments(setup, program, parameters_of(built, program)); !assumed.empty()) {
    notes.push_back(std::move(assumed));
  }
  return setup;
}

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
  } catch (const BadInput& error) {
    // ptxas has read what the emulator could not, so the gap is the emulator's.
    if (built.refusals.empty() && built.assembled && std::string_view(error.what()).starts_with("line "))
      throw Unavailable(error.what());
    if (built.refusals.empty()) throw;
  }
  if (!built.refusals.empty()) {
    return {program.functions.empty() ? request.kernel : readable_name(program.functions[program.kernel].name),
            built.arch,
            refusals_in(built, &program, file),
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
