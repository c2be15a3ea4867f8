#include <lanewise/formats/findings.hpp>
#include <lanewise/formats/kernel_report.hpp>
#include <lanewise/validators/kernel_check/report.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/validators/kernel_check/emulated_forms.hpp>
#include <lanewise/validators/kernel_check/kernel_names.hpp>

namespace lw::validators {
namespace kernel_check {
namespace {

using emulator::Fault;
using formats::FindingKind;
constexpr int most_of_a_kind = 5;

/// Whether what was read may depend on the order in which warps ran.
bool is_unordered(const Fault& fault) {
  if (fault.kind == FindingKind::divergence) return fault.detail == Fault::Detail::stall;
  if (fault.kind == FindingKind::race) return fault.detail != Fault::Detail::overwrite;
  return fault.kind == FindingKind::missing_wait;
}

}  // namespace

formats::KernelReport make_report(const emulator::Program& program, const emulator::Run& run, const std::string& file,
                         const Intent& intent, std::vector<Ranked> others) {
  Judgement judgement = judge_results(program, run, intent);
  std::vector<Verdict> verdicts;
  bool unordered = false;
  for (const Fault& fault : run.faults) {
    if (fault.matters) verdicts.push_back({fault});
    unordered = unordered || (fault.matters && is_unordered(fault));
    if (fault.kind != FindingKind::uncleared_output) continue;
    const std::string caveat = fmt::format("assumed that {} starts as zeros", run.buffers[fault.buffer].name);
    if (std::ranges::count(judgement.caveats, caveat) == 0) judgement.caveats.push_back(caveat);
  }
  // The barrier that ends a wider race ends these too.
  std::ranges::stable_partition(verdicts,
                                [](const Verdict& one) { return one.fault.detail != Fault::Detail::within_warp; });
  // After a race, which elements meet depends on the order that the warps happened to run in.
  for (Verdict& verdict : judgement.verdicts) {
    if (unordered && verdict.fault.kind == FindingKind::lane_mapping) {
      if (judgement.wrong_values == 0) continue;
      verdict = {{.site = verdict.fault.site,
                  .buffer = verdict.fault.buffer,
                  .message = fmt::format("{} results are wrong. Mend the order of the accesses first, and check again.",
                                         judgement.wrong_values)}};
    }
    verdicts.push_back(std::move(verdict));
  }
  std::ranges::copy(emulated_forms(program, run), std::back_inserter(verdicts));
  std::vector<Ranked> ranked = findings_of(program, run, verdicts, file);
  ranked.insert(ranked.end(), others.begin(), others.end());
  std::ranges::stable_sort(ranked, {}, &Ranked::rank);

  formats::KernelReport report{.kernel = readable_name(program.functions[program.kernel].name),
                      .arch = run.arch,
                      .wrong_values = judgement.wrong_values,
                      .output = run.output,
                      .dumps = run.dumps,
                      .finished = run.finished,
                      .judged = !judgement.worst_errors.empty() && judgement.limit.empty(),
                      .worst_errors = judgement.worst_errors,
                      .caveats = judgement.caveats,
                      .limit = judgement.limit};
  for (const auto& [rank, finding] : ranked) {
    const FindingKind kind = finding.kind;
    const bool repeats = std::ranges::any_of(report.findings, [&, &one = finding](const formats::Finding& earlier) {
      return earlier.kind == kind && earlier.line == one.line && earlier.operand == one.operand;
    });
    if (!repeats && std::ranges::count(report.findings, kind, &formats::Finding::kind) < most_of_a_kind)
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

formats::KernelReport judge_run(const emulator::Program& program, const emulator::Run& run, const std::string& file,
                       const Intent& intent) {
  return kernel_check::make_report(program, run, file, intent, {});
}

}  // namespace lw::validators
