#include <lanewise/formats/saved_probes.hpp>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/formats/metric_names.hpp>
#include <lanewise/formats/probe_status.hpp>

namespace lw::formats {
namespace {

Json parameter_of(const Json& probe, const std::string& name) { return probe.at("parameters").value(name, Json()); }

}  // namespace

bool has_figures(const Json& probe) { return is_usable(status_of(probe)) && !probe.at("metrics").empty(); }

double rate_of(const Json& probe) {
  const Json& metrics = probe.at("metrics");
  return has_figures(probe) && metrics.contains(metric::rate) ? metrics.at(metric::rate).at("median").get<double>() : 0;
}

std::string label_without(const Json& probe, const char* parameter) {
  std::string label = probe.at("label");
  const std::string clause = ", " + probe.at("parameters").at(parameter).get<std::string>();
  const std::size_t start = label.size() - std::min(label.size(), clause.size());
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  if (std::ranges::equal(label.substr(start), clause, {}, lower, lower)) label.erase(start);
  return label;
}

const Json* fastest(const Json& probes, std::string_view group, const Json& parameters,
                    std::string_view implementation) {
  const Json* best = nullptr;
  for (const Json& probe : probes) {
    if (probe.at("group") != group || rate_of(probe) <= (best == nullptr ? 0 : rate_of(*best))) continue;
    const auto has = [&](const auto& item) { return parameter_of(probe, item.key()) == item.value(); };
    if (!std::ranges::all_of(parameters.items(), has)) continue;
    if (implementation.empty() || probe.at("implementation") == implementation) best = &probe;
  }
  return best;
}

std::vector<const Json*> fastest_of_each_kind(const Json& probes) {
  std::vector<const Json*> chosen;
  std::set<std::string> kinds;
  for (const Json& probe : probes) {
    const std::string group = probe.at("group");
    if ((group != "mma" && group != "wgmma") || rate_of(probe) <= 0) continue;
    const Json parameters = {{"type", parameter_of(probe, "type")}, {"sparse", parameter_of(probe, "sparse")}};
    const std::string implementation = probe.at("implementation");
    if (kinds.insert(Json::array({group, parameters, implementation}).dump()).second)
      chosen.push_back(fastest(probes, group, parameters, implementation));
  }
  return chosen;
}

std::vector<Emulation> emulations(const Json& probes) {
  const Json stand_ins = {{"s4", "s8"}, {"e4m3", "f16"}};
  std::vector<Emulation> found;
  std::set<std::string> types;
  for (const Json& probe : probes) {
    if (probe.at("group") != "mma" || probe.at("implementation") != "emulated" || parameter_of(probe, "sparse") == true)
      continue;
    const std::string type = parameter_of(probe, "type");
    const auto dense = [&](const std::string& wanted) {
      return Json{{"type", wanted}, {"accumulator", parameter_of(probe, "accumulator")}, {"sparse", false}};
    };
    const Emulation pair{fastest(probes, "mma", dense(type), "emulated"),
                         fastest(probes, "mma", dense(stand_ins.value(type, type)), "native")};
    if (pair.emulated != nullptr && pair.native != nullptr && types.insert(type).second) found.push_back(pair);
  }
  return found;
}

}  // namespace lw::formats
