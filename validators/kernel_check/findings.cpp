#include <lanewise/validators/kernel_check/findings.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <bit>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/validators/kernel_check/buffer_names.hpp>
#include <lanewise/validators/kernel_check/emulated_forms.hpp>
#include <lanewise/validators/kernel_check/kernel_names.hpp>

namespace lw::validators {
namespace kernel_check {
namespace {

using emulator::Fault;
using formats::FindingKind;
constexpr int most_of_a_kind = 5;

/// Causes come before what they can cause.
int rank_of(const Fault& fault) {
  switch (fault.kind) {
    case FindingKind::illegal_form:
      return 0;
    case FindingKind::divergence:
      return fault.detail == Fault::Detail::stall ? 4 : 1;
    case FindingKind::misaligned:
      return 1;
    case FindingKind::out_of_bounds:
      return 2;
    case FindingKind::missing_wait:
      return 4;
    case FindingKind::race:
      return fault.detail == Fault::Detail::overwrite ? 7 : 4;
    case FindingKind::dtype_mismatch:
      return 5;
    case FindingKind::lane_mapping:
      return 6;
    case FindingKind::uninitialized:
      return fault.detail == Fault::Detail::thread_private ? 5 : 8;
    case FindingKind::wrong_result:
      return fault.detail == Fault::Detail::stall ? 9 : 10;
    default:
      return 11;
  }
}

formats::Finding to_finding(const emulator::Program& program, const emulator::Run& run, const Verdict& verdict,
                            const std::string& file) {
  const Fault& fault = verdict.fault;
  formats::Finding finding{
      .kind = fault.kind, .file = file, .message = fault.message, .comparison = verdict.comparison};
  if (fault.buffer >= 0) finding.operand = operand_name(run.buffers[fault.buffer]);
  if (std::popcount(fault.lanes) > 1 && severity_of(fault.kind) == formats::Severity::error) {
    finding.message += fmt::format(
        " (Seen in {}.)", fault.lanes == emulator::all_lanes ? "all 32 lanes" : emulator::lanes_text(fault.lanes));
  }
  if (fault.site == emulator::no_site) return finding;
  const emulator::Location& place = program.location(fault.site);
  if (!place.file.empty()) finding.file = place.file;
  finding.line = place.line;
  std::vector<int>& lines = finding.related_lines = place.callers;
  for (const Site site : fault.related) {
    if (site == emulator::no_site || program.location(site).file != place.file) continue;
    lines.push_back(program.line(site));
    lines.insert(lines.end(), program.location(site).callers.begin(), program.location(site).callers.end());
  }
  std::ranges::sort(lines);
  lines.erase(std::ranges::unique(lines).begin(), lines.end());
  std::erase_if(lines, [&](int line) { return line == 0 || line == finding.line; });
  return finding;
}

}  // namespace

std::vector<Ranked> findings_of(const emulator::Program& program, const emulator::Run& run,
                                const std::vector<Verdict>& verdicts, const std::string& file) {
  std::vector<Ranked> ranked;
  for (const Verdict& verdict : verdicts)
    ranked.push_back({rank_of(verdict.fault), to_finding(program, run, verdict, file)});
  return ranked;
}

KernelReport make_report(const emulator::Program& program, const emulator::Run& run, const std::string& file,
                         const std::vector<std::string>& expectations, std::vector<Ranked> others) {
  Judgement judgement = judge_results(program, run, expectations);
  std::vector<Verdict> verdicts;
  bool unordered = false;
  for (const Fault& fault : run.faults) {
    if (fault.matters) verdicts.push_back({fault});
    unordered = unordered || rank_of(fault) == rank_of({.kind = FindingKind::missing_wait});
  }
  // The barrier that ends a wider race ends these too.
  std::ranges::stable_partition(verdicts,
                                [](const Verdict& one) { return one.fault.detail != Fault::Detail::within_warp; });
  // After a race, which elements meet depends on the order that the warps happened to run in.
  for (Verdict& verdict : judgement.verdicts) {
    if (!unordered || verdict.fault.kind != FindingKind::lane_mapping) verdicts.push_back(std::move(verdict));
  }
  std::ranges::copy(emulated_forms(program, run), std::back_inserter(verdicts));
  std::vector<Ranked> ranked = findings_of(program, run, verdicts, file);
  ranked.insert(ranked.end(), others.begin(), others.end());
  std::ranges::stable_sort(ranked, {}, &Ranked::rank);

  KernelReport report{.kernel = readable_name(program.functions[program.kernel].name),
                      .arch = run.arch,
                      .wrong_values = judgement.wrong_values,
                      .output = run.output,
                      .dumps = run.dumps,
                      .finished = run.finished};
  for (const auto& [rank, finding] : ranked) {
    const FindingKind kind = finding.kind;
    const bool repeats = std::ranges::any_of(report.findings, [&, &one = finding](const formats::Finding& earlier) {
      return earlier.kind == kind && earlier.line == one.line && earlier.operand == one.operand;
    });
    const bool explained = kind == FindingKind::wrong_result && !report.findings.empty();
    if (!repeats && !explained && std::ranges::count(report.findings, kind, &formats::Finding::kind) < most_of_a_kind)
      report.findings.push_back(finding);
  }
  report.covered.push_back(
      fmt::format("Ran {} block{} and {} warp instructions on the model of {}, checking types, bounds, alignment, "
                  "waits, races and convergence on the paths taken.",
                  run.blocks, run.blocks == 1 ? "" : "s", run.instructions, arch_name(run.arch)));
  report.covered.insert(report.covered.end(), judgement.covered.begin(), judgement.covered.end());
  return report;
}

}  // namespace kernel_check

KernelReport judge_run(const emulator::Program& program, const emulator::Run& run, const std::string& file,
                       const std::vector<std::string>& expectations) {
  return kernel_check::make_report(program, run, file, expectations, {});
}

}  // namespace lw::validators
