#include <lanewise/microbench/outcome.hpp>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace lw::microbench {
namespace {

using formats::Json;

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
  for (const formats::ProbeStatus status : formats::probe_statuses) {
    result[name(status)] = std::ranges::count(outcomes, status, &Outcome::status);
  }
  Json& entries = result["probes"] = Json::array();
  for (std::size_t i = 0; i < probes.size(); ++i) entries.push_back(json_of(probes[i], outcomes[i]));
}

int failed_probes(const Json& result) {
  int failed = 0;
  for (const formats::ProbeStatus status : formats::probe_statuses) {
    if (is_failure(status)) failed += result.at(name(status)).get<int>();
  }
  return failed;
}

int unproved_probes(const Json& result) { return result.at(name(formats::ProbeStatus::unproved)); }

bool all_probes_skipped(const Json& result) {
  const std::size_t probes = result.at("probes").size();
  return probes > 0 && result.at(name(formats::ProbeStatus::skipped)) == probes;
}

}  // namespace lw::microbench
