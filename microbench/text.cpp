#include <lanewise/microbench/text.hpp>

#include <fmt/format.h>
#include <algorithm>

#include <lanewise/output/result.hpp>
#include <lanewise/output/table.hpp>
#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::microbench {
namespace {

using Group = std::vector<const ProbeResult*>;

std::string title_of(const std::string& group) {
  constexpr std::pair<const char*, const char*> titles[] = {{"mma", "mma, one SM"},
                                                            {"wgmma", "wgmma, one SM"},
                                                            {"shared", "shared memory, one SM"},
                                                            {"banks", "bank conflicts"},
                                                            {"copy", "copies, whole GPU"},
                                                            {"mix", "main loops, one SM"},
                                                            {"gpu", "multiplies, whole GPU"},
                                                            {"tcgen05.mma", "tcgen05.mma, each SM"},
                                                            {"tcgen05.ld", "tcgen05.ld, one SM"}};
  const auto* found = std::ranges::find(titles, group, [](const auto& entry) { return std::string(entry.first); });
  return found == std::end(titles) ? group : found->second;
}

/// The metrics that any probe of the group has, with their units, in order.
std::vector<std::pair<std::string, std::string>> metrics_of(const Group& group) {
  std::vector<std::pair<std::string, std::string>> metrics;
  for (const ProbeResult* probe : group) {
    for (const Metric& metric : probe->metrics) {
      const std::pair entry{metric.name, metric.unit};
      if (std::ranges::count(metrics, entry) == 0) metrics.push_back(entry);
    }
  }
  return metrics;
}

std::string heading(std::string name, const std::string& unit) {
  if (is_one_of<std::string_view>(name, metric::sustained_rate, metric::sustained_clock)) return "sustained " + unit;
  std::ranges::replace(name, '_', ' ');
  return unit == output::unit::cycles ? name + " (cycles)" : unit;
}

std::string figure(double value) { return fmt::format("{:.{}f}", value, value >= 1000 ? 0 : value >= 10 ? 1 : 2); }

std::string status_text(ProbeStatus status, bool colour) {
  return output::paint(name(status), is_failure(status) ? output::Tone::bad : output::Tone::warning, colour);
}

std::string notes_on(const ProbeResult& probe, bool colour) {
  std::vector<std::string> notes;
  if (probe.status != ProbeStatus::proved) notes.push_back(status_text(probe.status, colour));
  if (const auto predicted = probe.parameter<int>("predicted"))
    notes.push_back(fmt::format("predicted {}", *predicted));
  if (const auto agrees = probe.parameter<bool>(metric::agrees)) notes.emplace_back(*agrees ? "agrees" : "disagrees");
  if (probe.implementation == "emulated") notes.push_back(output::paint("emulated", output::Tone::warning, colour));
  notes.insert(notes.end(), probe.throttle_reasons.begin(), probe.throttle_reasons.end());
  return fmt::format("{}", fmt::join(notes, ", "));
}

std::string table_of(const Group& group, bool colour) {
  const auto names = metrics_of(group);
  const bool has_peak = std::ranges::any_of(group, [](const ProbeResult* probe) {
    const Metric* rate = probe->find_metric(metric::rate);
    return rate != nullptr && rate->peak.has_value();
  });
  std::vector<output::Column> columns{{title_of(group.front()->group)}};
  for (const auto& [name, unit] : names) columns.push_back({heading(name, unit), output::Align::right});
  if (has_peak) columns.push_back({"of peak", output::Align::right});
  if (!names.empty()) columns.push_back({"spread", output::Align::right});
  columns.insert(columns.end(), {{"SASS"}, {"notes"}});
  output::Table table(columns);
  for (const ProbeResult* probe : group) {
    std::vector<std::string> cells{probe->label};
    for (const auto& [name, unit] : names) {
      const Metric* metric = probe->find_metric(name);
      cells.push_back(metric != nullptr ? figure(metric->median) : "");
    }
    std::string fraction;
    double spread = 0;
    for (const Metric& metric : probe->metrics) {
      if (metric.peak) fraction = fmt::format("{:.1f}%", 100 * (metric.median / *metric.peak));
      spread = std::max(spread, metric.spread);
    }
    if (has_peak) cells.push_back(fraction);
    if (!names.empty()) cells.push_back(probe->metrics.empty() ? "" : fmt::format("{:.1f}%", 100 * spread));
    cells.insert(cells.end(), {probe->sass, notes_on(*probe, colour)});
    table.add(std::move(cells));
  }
  return table.text();
}

std::string summary_of(const BenchResult& result) {
  std::vector<std::string> counts;
  for (const ProbeStatus status : probe_statuses) {
    counts.push_back(fmt::format("{} {}", result.count(status), name(status)));
  }
  const output::Machine& machine = result.machine;
  const std::string where = result.source == output::Source::gpu
                                ? fmt::format("Measured on {} ({})", machine.gpu, machine.arch)
                                : fmt::format("Nothing was run. Read the SASS for {}", machine.arch);
  std::string text =
      fmt::format("{}, with {}, in {:.0f} s: {}.\n", where, machine.compiler, result.seconds, fmt::join(counts, ", "));
  const auto unproved = std::ranges::find(result.probes, ProbeStatus::unproved, &ProbeResult::status);
  if (unproved != result.probes.end()) {
    text += fmt::format("The compiler may have removed the work of an unproved probe. {}\n", unproved->reason);
  }
  return text;
}

}  // namespace

std::string probes_text(const BenchResult& result, bool colour) {
  std::vector<Group> groups;
  std::string reasons;
  for (const ProbeResult& probe : result.probes) {
    if (groups.empty() || groups.back().front()->group != probe.group) groups.emplace_back();
    groups.back().push_back(&probe);
    if (!is_usable(probe.status))
      reasons += fmt::format("{} {}: {}\n", status_text(probe.status, colour), probe.id, probe.reason);
  }
  std::string text;
  for (const Group& group : groups) text += table_of(group, colour) + '\n';
  return text + reasons + summary_of(result);
}

}  // namespace lw::microbench
