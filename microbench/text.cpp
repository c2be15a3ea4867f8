#include <lanewise/microbench/text.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include <lanewise/microbench/result.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/output/table.hpp>
#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::microbench {
namespace {

using support::Json;
using Group = std::vector<const Json*>;

std::string text_of(const Json& json, const char* key) { return json.at(key).get<std::string>(); }

std::string title_of(const std::string& group) {
  constexpr std::pair<const char*, const char*> titles[] = {
      {"mma", "mma, one SM"},          {"wgmma", "wgmma, one SM"},    {"shared", "shared memory, one SM"},
      {"banks", "bank conflicts"},     {"copy", "copies, whole GPU"}, {"mix", "main loops, one SM"},
      {"gpu", "multiplies, whole GPU"}};
  const auto* found = std::ranges::find(titles, group, [](const auto& entry) { return std::string(entry.first); });
  return found == std::end(titles) ? group : found->second;
}

/// The metrics that any probe of the group has, with their units, in order.
std::vector<std::pair<std::string, std::string>> metrics_of(const Group& group) {
  std::vector<std::pair<std::string, std::string>> metrics;
  for (const Json* probe : group) {
    for (const auto& [name, metric] : probe->at("metrics").items()) {
      const std::pair entry{name, text_of(metric, "unit")};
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

std::string notes_on(const Json& probe, bool colour) {
  std::vector<std::string> notes;
  const ProbeStatus status = status_of(probe);
  const Json& parameters = probe.at("parameters");
  if (status != ProbeStatus::proved)
    notes.push_back(
        output::paint(name(status), is_failure(status) ? output::Tone::bad : output::Tone::warning, colour));
  if (parameters.contains("predicted"))
    notes.push_back(fmt::format("predicted {}", parameters["predicted"].get<int>()));
  if (parameters.contains(metric::agrees))
    notes.emplace_back(parameters[metric::agrees].get<bool>() ? "agrees" : "disagrees");
  if (probe.at("implementation") == "emulated")
    notes.push_back(output::paint("emulated", output::Tone::warning, colour));
  for (const Json& reason : probe.at("throttle_reasons")) notes.push_back(reason.get<std::string>());
  return fmt::format("{}", fmt::join(notes, ", "));
}

std::string table_of(const Group& group, bool colour) {
  const auto names = metrics_of(group);
  const bool has_peak = std::ranges::any_of(
      group, [](const Json* probe) { return probe->contains(Json::json_pointer("/metrics") / metric::rate / "peak"); });
  std::vector<output::Column> columns{{title_of(text_of(*group.front(), "group"))}};
  for (const auto& [name, unit] : names) columns.push_back({heading(name, unit), output::Align::right});
  if (has_peak) columns.push_back({"of peak", output::Align::right});
  if (!names.empty()) columns.push_back({"spread", output::Align::right});
  columns.insert(columns.end(), {{"SASS"}, {"notes"}});
  output::Table table(columns);
  for (const Json* probe : group) {
    const Json& metrics = probe->at("metrics");
    std::vector<std::string> cells{text_of(*probe, "label")};
    for (const auto& [name, unit] : names) {
      cells.push_back(metrics.contains(name) ? figure(metrics[name].value("median", 0.0)) : "");
    }
    std::string fraction;
    double spread = 0;
    for (const Json& metric : metrics) {
      if (metric.contains("peak")) fraction = fmt::format("{:.1f}%", 100 * metric.value("fraction_of_peak", 0.0));
      spread = std::max(spread, metric.value("spread", 0.0));
    }
    if (has_peak) cells.push_back(fraction);
    if (!names.empty()) cells.push_back(metrics.empty() ? "" : fmt::format("{:.1f}%", 100 * spread));
    cells.insert(cells.end(), {text_of(*probe, "sass"), notes_on(*probe, colour)});
    table.add(std::move(cells));
  }
  return table.text();
}

std::string summary_of(const Json& result) {
  std::vector<std::string> counts;
  for (const ProbeStatus status : probe_statuses) {
    counts.push_back(fmt::format("{} {}", result.value(name(status), 0), name(status)));
  }
  const auto machine = result.at("machine").get<output::Machine>();
  const std::string where = result.at("source") == name(output::Source::gpu)
                                ? fmt::format("Measured on {} ({})", machine.gpu, machine.arch)
                                : fmt::format("Nothing was run. Read the SASS for {}", machine.arch);
  std::string text = fmt::format("{}, with {}, in {:.0f} s: {}.\n", where, machine.compiler,
                                 result.at("seconds").get<double>(), fmt::join(counts, ", "));
  const Json& probes = result.at("probes");
  if (const auto unproved = std::ranges::find(probes, ProbeStatus::unproved, status_of); unproved != probes.end()) {
    text +=
        fmt::format("The compiler may have removed the work of an unproved probe. {}\n", text_of(*unproved, "reason"));
  }
  return text;
}

}  // namespace

std::string probes_text(const Json& result, bool colour) {
  std::vector<Group> groups;
  std::string reasons;
  for (const Json& probe : result.at("probes")) {
    if (groups.empty() || groups.back().front()->at("group") != probe.at("group")) groups.emplace_back();
    groups.back().push_back(&probe);
    const ProbeStatus status = status_of(probe);
    if (is_usable(status)) continue;
    reasons +=
        fmt::format("{} {}: {}\n",
                    output::paint(name(status), is_failure(status) ? output::Tone::bad : output::Tone::warning, colour),
                    text_of(probe, "id"), text_of(probe, "reason"));
  }
  std::string text;
  for (const Group& group : groups) text += table_of(group, colour) + '\n';
  return text + reasons + summary_of(result);
}

}  // namespace lw::microbench
