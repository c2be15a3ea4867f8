#include <lanewise/debug/check/report.hpp>

#include <fmt/core.h>
#include <fmt/format.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include <lanewise/debug/check/signature.hpp>
#include <lanewise/debug/findings/findings.hpp>
#include <lanewise/debug/judge/blame.hpp>
#include <lanewise/output/table.hpp>
#include <lanewise/ptx_atoms/archs.hpp>

namespace lw::debug {

namespace {

support::Json with_report(support::Json json, const KernelReport& report) {
  json["kernel"] = report.kernel;
  json["arch"] = arch_name(report.arch);
  json["findings"] = to_json(report.findings);
  json["covered"] = report.covered;
  json["wrong_values"] = report.wrong_values;
  json["finished"] = report.finished;
  json["judged"] = report.judged;
  json["products"] = support::Json::array();
  for (const Product& product : report.products) {
    if (report.doubts.empty()) json["products"].push_back(to_text(product));
  }
  json["caveats"] = report.caveats;
  json["limit"] = report.limit.empty() ? support::Json() : support::Json(report.limit);
  json["worst_errors"] = support::Json::array();
  for (const WorstError& worst : report.worst_errors) json["worst_errors"].push_back(to_json(worst));
  json["output"] = report.output;
  json["dumps"] = support::Json::array();
  for (const emulator::Dump& dump : report.dumps) {
    support::Json& entry = json["dumps"].emplace_back();
    entry["title"] = dump.title;
    entry["columns"] = dump.columns;
    entry["rows"] = dump.rows;
  }
  return json;
}

}  // namespace

support::Json to_json(const KernelReport& report) {
  support::Json json = with_report(output::make_result("check", output::Source::model), report);
  json["exit_status"] = report.exit_status ? support::Json(*report.exit_status) : support::Json();
  json["launches"] = support::Json::array();
  for (const KernelReport& launch : report.launches) {
    support::Json& entry = json["launches"].emplace_back(with_report(support::Json::object(), launch));
    entry["launch"] = launch.launch;
    entry["count"] = launch.count;
  }
  return json;
}

namespace {

using emulator::Fault;
constexpr int most_of_a_kind = 5;
constexpr std::size_t most_launches_shown = 30;

/// Whether what was read may depend on the order in which warps ran.
bool is_unordered(const Fault& fault) {
  if (fault.kind == FindingKind::divergence) return fault.detail == Fault::Detail::stall;
  if (fault.kind == FindingKind::race) return fault.detail != Fault::Detail::overwrite;
  return fault.kind == FindingKind::missing_wait;
}

}  // namespace

KernelReport make_report(const emulator::Program& program, const emulator::Run& run, const std::string& file,
                         const Intent& intent, std::vector<Ranked> others) {
  Judgement judgement = judge_results(program, run, intent);
  std::vector<BlamedFault> verdicts;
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
                                [](const BlamedFault& one) { return one.fault.detail != Fault::Detail::within_warp; });
  // After a race, which elements meet depends on the order that the warps happened to run in.
  for (BlamedFault& verdict : judgement.verdicts) {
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
  // Another build shows the same mistake at another line.
  std::erase_if(others, [&](const Ranked& other) {
    return std::ranges::any_of(
        ranked, [&](const Ranked& own) { return own.rank == other.rank && own.finding.kind == other.finding.kind; });
  });
  ranked.insert(ranked.end(), others.begin(), others.end());
  std::ranges::stable_sort(ranked, {}, &Ranked::rank);

  KernelReport report{
      .kernel = readable_name(program.functions[program.kernel].name),
      .arch = run.arch,
      .wrong_values = judgement.wrong_values,
      .output = run.output,
      .dumps = run.dumps,
      .finished = run.finished,
      .judged = !judgement.worst_errors.empty() && judgement.limit.empty() && !judgement.may_be_incomplete,
      .worst_errors = judgement.worst_errors,
      .caveats = judgement.caveats,
      .limit = judgement.limit,
      .products = judgement.products};
  report.may_be_incomplete = judgement.may_be_incomplete;
  for (const Ranked& doubt : findings_of(program, run, judgement.doubts, file)) report.doubts.push_back(doubt.finding);
  for (const auto& [rank, finding] : ranked) {
    const FindingKind kind = finding.kind;
    const bool repeats = std::ranges::any_of(report.findings, [&, &one = finding](const Finding& earlier) {
      return earlier.kind == kind && earlier.line == one.line && earlier.operand == one.operand;
    });
    if (!repeats && std::ranges::count(report.findings, kind, &Finding::kind) < most_of_a_kind)
      report.findings.push_back(finding);
  }
  report.covered.push_back(
      fmt::format("Ran {} block{} and {} warp instructions on the model of {}, checking types, bounds, alignment, "
                  "waits, races and convergence on the paths taken.",
                  run.blocks, run.blocks == 1 ? "" : "s", run.instructions, arch_name(run.arch)));
  report.covered.insert(report.covered.end(), judgement.covered.begin(), judgement.covered.end());
  return report;
}

KernelReport judge_run(const emulator::Program& program, const emulator::Run& run, const std::string& file,
                       const Intent& intent) {
  return make_report(program, run, file, intent, {});
}

namespace {

std::string verdict(const KernelReport& report, bool colour) {
  const auto errors =
      std::ranges::count(report.findings, Severity::error, [](const Finding& one) { return severity_of(one.kind); });
  if (errors > 0) {
    return output::paint(fmt::format("{} error{}", errors, errors == 1 ? "" : "s"), output::Tone::bad, colour) +
           (report.judged ? "" : ", and results not judged");
  }
  if (report.judged) return output::paint("no errors found", output::Tone::good, colour);
  return output::paint("results not judged", output::Tone::warning, colour) +
         (report.limit.empty() ? "; the other checks found nothing" : ", because of a limit of lanewise");
}

/// The verdict's line, and the sentences below it.
std::string summary(const KernelReport& report, std::string_view indent, bool colour) {
  constexpr std::size_t longest_name = 72;
  const std::size_t bracket = report.kernel.find('<');
  const bool is_cut = report.kernel.size() > longest_name && bracket != std::string::npos;
  std::string text = fmt::format(
      "{}{}{}{}: {}", indent, is_cut ? report.kernel.substr(0, bracket) + "<…>" : report.kernel, report.launch,
      report.count > 1 ? fmt::format(", {} times", report.count) : "", verdict(report, colour));
  text += report.caveats.empty() ? "\n" : fmt::format(" ({})\n", fmt::join(report.caveats, "; "));
  if (!report.limit.empty()) text += fmt::format("{}  {}\n", indent, report.limit);
  for (const std::string& sentence : report.covered) text += fmt::format("{}  {}\n", indent, sentence);
  return text;
}

}  // namespace

std::string to_text(const KernelReport& report, bool colour) {
  std::string text = report.output;
  if (!text.empty()) text += text.ends_with('\n') ? "\n" : "\n\n";
  for (const emulator::Dump& dump : report.dumps) {
    std::vector<output::Column> columns;
    for (const std::string& title : dump.columns) columns.push_back({title});
    output::Table table(columns);
    for (const auto& row : dump.rows) table.add(row);
    text += fmt::format("{}\n{}\n", output::paint(dump.title, output::Tone::strong, colour), table.text());
  }
  text += findings_text(report.findings, colour);
  text += summary(report, "", colour);
  const std::size_t shown = std::min(report.launches.size(), most_launches_shown);
  for (std::size_t i = 0; i < shown; ++i) text += summary(report.launches[i], "  ", colour);
  if (shown < report.launches.size()) text += fmt::format("  --json lists {} more.\n", report.launches.size() - shown);
  return text;
}

}  // namespace lw::debug
