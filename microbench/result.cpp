#include <lanewise/microbench/result.hpp>

#include <concepts>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/support/words.hpp>

namespace lw::microbench {

const char* name(ProbeStatus status) {
  constexpr std::array names{"proved", "unproved", "skipped", "refused", "failed"};
  return names.at(static_cast<std::size_t>(status));
}

const Metric* ProbeResult::find_metric(std::string_view name) const {
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  return found == metrics.end() ? nullptr : &*found;
}

double ProbeResult::rate() const {
  const Metric* found = find_metric(metric::rate);
  return found != nullptr && is_usable(status) ? found->median : 0;
}

bool ProbeResult::has(const Parameters& wanted) const {
  return std::ranges::all_of(wanted, [&](const Parameter& one) { return std::ranges::count(parameters, one) != 0; });
}

int BenchResult::count(ProbeStatus status) const {
  return static_cast<int>(std::ranges::count(probes, status, &ProbeResult::status));
}

int BenchResult::failures() const {
  return static_cast<int>(std::ranges::count_if(probes, is_failure, &ProbeResult::status));
}

bool BenchResult::all_skipped() const {
  return !probes.empty() && std::cmp_equal(count(ProbeStatus::skipped), probes.size());
}

// A word that is not listed reads as the first entry.
NLOHMANN_JSON_SERIALIZE_ENUM(ProbeStatus, {{ProbeStatus::failed, name(ProbeStatus::failed)},
                                           {ProbeStatus::refused, name(ProbeStatus::refused)},
                                           {ProbeStatus::skipped, name(ProbeStatus::skipped)},
                                           {ProbeStatus::unproved, name(ProbeStatus::unproved)},
                                           {ProbeStatus::proved, name(ProbeStatus::proved)}})
NLOHMANN_JSON_SERIALIZE_ENUM(ProbeSet,
                             {{ProbeSet::standard, "default"}, {ProbeSet::quick, "quick"}, {ProbeSet::all, "all"}})

namespace {

using support::Json;

/// Each record's fields stand once, for writing and for reading.
template <class Visit, class Record>
  requires std::same_as<std::remove_const_t<Record>, Metric>
void fields(Record& m, Visit visit) {
  visit("unit", m.unit);
  visit("median", m.median);
  visit("spread", m.spread);
  visit("higher_is_better", m.higher_is_better);
}

template <class Visit, class Record>
  requires std::same_as<std::remove_const_t<Record>, GridPoint>
void fields(Record& p, Visit visit) {
  visit("warps", p.warps);
  visit("chains", p.chains);
  visit("rate", p.rate);
}

template <class Visit, class Record>
  requires std::same_as<std::remove_const_t<Record>, ProbeResult>
void fields(Record& p, Visit visit) {
  visit("id", p.id);
  visit("group", p.group);
  visit("form", p.form);
  visit("label", p.label);
  visit("parameters", p.parameters);
  visit("sass", p.sass);
  visit("implementation", p.implementation);
  visit("status", p.status);
  visit("reason", p.reason);
  visit("metrics", p.metrics);
  visit("grid", p.grid);
  visit("throttle_reasons", p.throttle_reasons);
}

struct FieldWriter {
  Json* json;

  template <class Value>
  void operator()(const char* key, const Value& value) const {
    (*json)[key] = value;
  }
  void operator()(const char* key, const Parameters& parameters) const {
    Json& object = (*json)[key] = Json::object();
    for (const auto& [name, value] : parameters)
      object[name] = std::visit([](const auto& any) { return Json(any); }, value);
  }
  void operator()(const char* key, const std::vector<Metric>& metrics) const {
    Json& object = (*json)[key] = Json::object();
    for (const Metric& metric : metrics) {
      Json& entry = object[metric.name];
      fields(metric, FieldWriter{&entry});
      if (metric.peak) entry.update({{"peak", *metric.peak}, {"fraction_of_peak", metric.median / *metric.peak}});
    }
  }
  void operator()(const char* key, const std::vector<GridPoint>& grid) const {
    Json& array = (*json)[key] = Json::array();
    for (const GridPoint& point : grid) fields(point, FieldWriter{&array.emplace_back()});
  }
};

struct FieldReader {
  const Json* json;

  template <class Value>
  void operator()(const char* key, Value& value) const {
    json->at(key).get_to(value);
  }
  void operator()(const char* key, int& value) const { value = support::integer_of<int>(json->at(key)); }
  void operator()(const char* key, Parameters& parameters) const {
    for (const auto& [name, value] : json->at(key).get_ref<const Json::object_t&>()) {
      if (value.is_boolean()) {
        parameters.emplace_back(name, value.get<bool>());
      } else if (value.is_number()) {
        parameters.emplace_back(name, support::integer_of<int>(value));
      } else {
        parameters.emplace_back(name, value.get<std::string>());
      }
    }
  }
  void operator()(const char* key, std::vector<Metric>& metrics) const {
    for (const auto& [name, entry] : json->at(key).items()) {
      Metric& metric = metrics.emplace_back(Metric{.name = name});
      fields(metric, FieldReader{&entry});
      if (entry.contains("peak")) metric.peak = entry.at("peak").get<double>();
    }
  }
  void operator()(const char* key, std::vector<GridPoint>& grid) const {
    for (const Json& point : json->at(key)) fields(grid.emplace_back(), FieldReader{&point});
  }
};

/// Files hold no pair label, so it is taken from the label, whose last clause gives the data or the source: ", DRAM".
std::string saved_pair_label(const ProbeResult& probe) {
  const auto side = probe.parameter<std::string>(probe.group == "gpu" ? "data" : "source");
  if (!side) return "";
  const std::string clause = ", " + *side;
  const std::size_t start = probe.label.size() - std::min(probe.label.size(), clause.size());
  const bool has_clause = support::lower_case(probe.label).ends_with(support::lower_case(clause));
  return has_clause ? probe.label.substr(0, start) : probe.label;
}

/// Those of the probe's parameters that have one of these names.
Parameters parameters_named(const ProbeResult& probe, std::initializer_list<std::string_view> names) {
  Parameters chosen = probe.parameters;
  std::erase_if(chosen, [&](const Parameter& one) { return std::ranges::count(names, one.first) == 0; });
  return chosen;
}

/// The type whose native mma does the work of an emulated one.
std::string native_stand_in(const std::string& type) {
  if (type == "s4") return "s8";
  return type == "e4m3" ? "f16" : type;
}

}  // namespace

void to_json(Json& json, const ProbeResult& probe) { fields(probe, FieldWriter{&json}); }

Json to_result(const BenchResult& result) {
  Json json = output::make_result("bench", result.source, result.machine);
  json["set"] = result.set;
  json["seconds"] = result.seconds;
  for (const ProbeStatus status : probe_statuses) json[name(status)] = result.count(status);
  json["probes"] = result.probes;
  return json;
}

BenchResult read_bench_result(const Json& json) {
  BenchResult result{.machine = json.value("machine", output::Machine{}),
                     .set = json.value("set", ProbeSet::standard),
                     .seconds = json.value("seconds", 0.0)};
  for (const output::Source source : {output::Source::gpu, output::Source::recording}) {
    if (json.value("source", Json()) == name(source)) result.source = source;
  }
  for (const Json& entry : json.at("probes")) {
    ProbeResult& probe = result.probes.emplace_back();
    fields(probe, FieldReader{&entry});
    probe.pair_label = saved_pair_label(probe);
  }
  return result;
}

const ProbeResult* fastest(const BenchResult& result, std::string_view group, const Parameters& parameters,
                           std::string_view implementation) {
  const ProbeResult* best = nullptr;
  for (const ProbeResult& probe : result.probes) {
    if (probe.group != group || probe.rate() <= (best == nullptr ? 0 : best->rate())) continue;
    if (probe.has(parameters) && (implementation.empty() || probe.implementation == implementation)) best = &probe;
  }
  return best;
}

std::vector<const ProbeResult*> fastest_of_each_kind(const BenchResult& result) {
  std::vector<const ProbeResult*> chosen;
  for (const ProbeResult& probe : result.probes) {
    if (!is_one_of<std::string_view>(probe.group, "mma", "wgmma", "tcgen05.mma") || probe.rate() <= 0) continue;
    const ProbeResult* best =
        fastest(result, probe.group, parameters_named(probe, {"type", "sparse"}), probe.implementation);
    if (std::ranges::count(chosen, best) == 0) chosen.push_back(best);
  }
  return chosen;
}

std::vector<Emulation> emulations(const BenchResult& result) {
  std::vector<Emulation> found;
  std::set<std::string> types;
  for (const ProbeResult& probe : result.probes) {
    if (probe.group != "mma" || probe.implementation != "emulated" || probe.has({{"sparse", true}})) continue;
    const std::string type = probe.parameter<std::string>("type").value_or("");
    const std::string accumulator = probe.parameter<std::string>("accumulator").value_or("");
    const auto dense = [&](const std::string& wanted) {
      return Parameters{{"type", wanted}, {"accumulator", accumulator}, {"sparse", false}};
    };
    const Emulation pair{fastest(result, "mma", dense(type), "emulated"),
                         fastest(result, "mma", dense(native_stand_in(type)), "native")};
    if (pair.emulated != nullptr && pair.native != nullptr && types.insert(type).second) found.push_back(pair);
  }
  return found;
}

}  // namespace lw::microbench
