#include <lanewise/microbench/result.hpp>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <set>

namespace lw::microbench {

const char* name(ProbeStatus status) {
  constexpr std::array names{"proved", "unproved", "skipped", "refused", "failed"};
  return names.at(static_cast<std::size_t>(status));
}

ProbeStatus status_of(const support::Json& probe) {
  for (const ProbeStatus status : probe_statuses) {
    if (probe.at("status") == name(status)) return status;
  }
  return ProbeStatus::failed;
}

namespace {

using support::Json;

/// A probe that asks for no translation is of a native instruction, as far as its SASS could be read.
const char* implementation_of(const Outcome& outcome) {
  const bool read = !outcome.sass.empty() || outcome.kernels.empty();
  return implementation_name(!outcome.translation && read ? Translation{.native = true} : outcome.translation);
}

Json json_of(const Metric& metric) {
  Json json{{"unit", metric.unit},
            {"median", metric.median},
            {"spread", metric.spread},
            {"higher_is_better", metric.higher_is_better}};
  if (metric.peak) json.update({{"peak", *metric.peak}, {"fraction_of_peak", metric.median / *metric.peak}});
  return json;
}

Json json_of(const Probe& probe, const Outcome& outcome) {
  const Measurement& measurement = outcome.measurement;
  Json json{{"id", probe.id()},
            {"group", probe.group},
            {"form", probe.name},
            {"label", probe.label},
            {"parameters", Json::object()},
            {"sass", outcome.sass},
            {"implementation", implementation_of(outcome)},
            {"status", name(outcome.status)},
            {"reason", outcome.reason},
            {"metrics", Json::object()},
            {"grid", Json::array()},
            {"throttle_reasons", measurement.throttle_reasons}};
  for (const Parameters* parameters : {&probe.parameters, &measurement.parameters}) {
    for (const auto& [key, value] : *parameters) {
      json["parameters"][key] = std::visit([](const auto& any) { return Json(any); }, value);
    }
  }
  for (const Metric& metric : measurement.metrics) json["metrics"][metric.name] = json_of(metric);
  for (const GridPoint& point : measurement.grid) {
    json["grid"].push_back({{"warps", point.warps}, {"chains", point.chains}, {"rate", point.rate}});
  }
  return json;
}

}  // namespace

void add_outcomes(Json& result, const Probes& probes, std::span<const Outcome> outcomes) {
  for (const ProbeStatus status : probe_statuses) {
    result[name(status)] = std::ranges::count(outcomes, status, &Outcome::status);
  }
  Json& entries = result["probes"] = Json::array();
  for (std::size_t i = 0; i < probes.size(); ++i) entries.push_back(json_of(probes[i], outcomes[i]));
}

int failed_probes(const Json& result) {
  int failed = 0;
  for (const ProbeStatus status : probe_statuses) {
    if (is_failure(status)) failed += result.at(name(status)).get<int>();
  }
  return failed;
}

int unproved_probes(const Json& result) { return result.at(name(ProbeStatus::unproved)); }

bool all_probes_skipped(const Json& result) {
  const std::size_t probes = result.at("probes").size();
  return probes > 0 && result.at(name(ProbeStatus::skipped)) == probes;
}

namespace {

support::Json parameter_of(const support::Json& probe, const std::string& name) {
  return probe.at("parameters").value(name, support::Json());
}

}  // namespace

bool has_figures(const support::Json& probe) { return is_usable(status_of(probe)) && !probe.at("metrics").empty(); }

double rate_of(const support::Json& probe) {
  const support::Json& metrics = probe.at("metrics");
  return has_figures(probe) && metrics.contains(metric::rate) ? metrics.at(metric::rate).at("median").get<double>() : 0;
}

std::string label_without(const support::Json& probe, const char* parameter) {
  std::string label = probe.at("label");
  const std::string clause = ", " + probe.at("parameters").at(parameter).get<std::string>();
  const std::size_t start = label.size() - std::min(label.size(), clause.size());
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  if (std::ranges::equal(label.substr(start), clause, {}, lower, lower)) label.erase(start);
  return label;
}

const support::Json* fastest(const support::Json& probes, std::string_view group, const support::Json& parameters,
                             std::string_view implementation) {
  const support::Json* best = nullptr;
  for (const support::Json& probe : probes) {
    if (probe.at("group") != group || rate_of(probe) <= (best == nullptr ? 0 : rate_of(*best))) continue;
    const auto has = [&](const auto& item) { return parameter_of(probe, item.key()) == item.value(); };
    if (!std::ranges::all_of(parameters.items(), has)) continue;
    if (implementation.empty() || probe.at("implementation") == implementation) best = &probe;
  }
  return best;
}

std::vector<const support::Json*> fastest_of_each_kind(const support::Json& probes) {
  std::vector<const support::Json*> chosen;
  std::set<std::string> kinds;
  for (const support::Json& probe : probes) {
    const std::string group = probe.at("group");
    if ((group != "mma" && group != "wgmma") || rate_of(probe) <= 0) continue;
    const support::Json parameters = {{"type", parameter_of(probe, "type")}, {"sparse", parameter_of(probe, "sparse")}};
    const std::string implementation = probe.at("implementation");
    if (kinds.insert(support::Json::array({group, parameters, implementation}).dump()).second)
      chosen.push_back(fastest(probes, group, parameters, implementation));
  }
  return chosen;
}

std::vector<Emulation> emulations(const support::Json& probes) {
  const support::Json stand_ins = {{"s4", "s8"}, {"e4m3", "f16"}};
  std::vector<Emulation> found;
  std::set<std::string> types;
  for (const support::Json& probe : probes) {
    if (probe.at("group") != "mma" || probe.at("implementation") != "emulated" || parameter_of(probe, "sparse") == true)
      continue;
    const std::string type = parameter_of(probe, "type");
    const auto dense = [&](const std::string& wanted) {
      return support::Json{{"type", wanted}, {"accumulator", parameter_of(probe, "accumulator")}, {"sparse", false}};
    };
    const Emulation pair{fastest(probes, "mma", dense(type), "emulated"),
                         fastest(probes, "mma", dense(stand_ins.value(type, type)), "native")};
    if (pair.emulated != nullptr && pair.native != nullptr && types.insert(type).second) found.push_back(pair);
  }
  return found;
}

}  // namespace lw::microbench
