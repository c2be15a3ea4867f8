#include <lanewise/formats/validation.hpp>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace lw::formats {

const char* name(Status status) {
  constexpr std::array names{"passed", "failed", "skipped"};
  return names.at(static_cast<std::size_t>(status));
}

NLOHMANN_JSON_SERIALIZE_ENUM(Status, {{Status::failed, name(Status::failed)},
                                      {Status::passed, name(Status::passed)},
                                      {Status::skipped, name(Status::skipped)}})

namespace {

/// Each record's fields stand once, for writing and for reading.
template <class Visit, class Record>
  requires std::same_as<std::remove_const_t<Record>, Mismatch>
void fields(Record& m, Visit visit) {
  visit("lane", m.lane);
  visit("register", m.reg);
  visit("slot", m.slot);
  visit("element", m.element);
  visit("expected", m.expected);
  visit("got", m.got);
}

template <class Visit, class Record>
  requires std::same_as<std::remove_const_t<Record>, Failure>
void fields(Record& f, Visit visit) {
  visit("kind", f.kind);
  visit("cause", f.cause);
  visit("variant", f.variant);
  visit("inputs", f.inputs);
  visit("trial", f.trial);
  visit("sm", f.sm);
  visit("first", f.first);
  visit("shrunk", f.shrunk);
  visit("repeat", f.repeat);
}

template <class Visit, class Record>
  requires std::same_as<std::remove_const_t<Record>, Check>
void fields(Record& c, Visit visit) {
  visit(c.kind == check_kind::form ? "form" : "name", c.name);
  visit("group", c.group);
  visit("gpu", c.gpu);
  visit("status", c.status);
  visit("reason", c.reason);
  visit("variants", c.variants);
  visit("elements", c.elements);
  visit("wrong_elements", c.wrong_elements);
  visit("elements_by_inputs", c.elements_by_inputs);
  visit("failure", c.failure);
  if (c.kind == check_kind::layout) visit("up_to_relabelling", c.up_to_relabelling);
}

struct Writer {
  Json* json;
  template <class Value>
  void operator()(const char* key, const Value& value) const {
    (*json)[key] = value;
  }
  template <class Record>
  void operator()(const char* key, const std::optional<Record>& record) const {
    if (record) fields(*record, Writer{&(*json)[key]});
  }
};

struct Reader {
  const Json* json;
  template <class Value>
  void operator()(const char* key, Value& value) const {
    if (json->contains(key)) json->at(key).get_to(value);
  }
  template <class Record>
  void operator()(const char* key, std::optional<Record>& record) const {
    if (json->contains(key)) fields(record.emplace(), Reader{&json->at(key)});
  }
};

}  // namespace

int Validation::count(Status status) const {
  return static_cast<int>(std::ranges::count(checks, status, &Check::status));
}

void to_json(Json& json, const Check& check) {
  json = {{"kind", check.kind}};
  fields(check, Writer{&json});
  if (check.unknown) json["unknown"] = true;
}

void from_json(const Json& json, Check& check) {
  json.at("kind").get_to(check.kind);
  fields(check, Reader{&json});
  check.unknown = json.value("unknown", false);
  // A result without the field has these words instead.
  if (check.kind == check_kind::layout && !json.contains("up_to_relabelling")) {
    check.up_to_relabelling = check.reason.find("up to relabelling") != std::string::npos;
  }
}

Json to_result(const Validation& validation) {
  const auto& machines = validation.machines;
  Json result = make_result("validate", validation.source, machines.empty() ? Machine{} : machines.begin()->second);
  if (machines.size() > 1) {
    for (const auto& [gpu, machine] : machines) result["machines"][std::to_string(gpu)] = machine;
  }
  for (const auto& [gpu, range] : validation.conditions) result["conditions"][std::to_string(gpu)] = range;
  result["level"] = validation.level;
  result["seed"] = validation.seed;
  result["interrupted"] = validation.interrupted;
  for (const Status status : statuses) result[name(status)] = validation.count(status);
  if (!validation.numerics.empty() || !validation.fitted_gpus.empty()) {
    Json numerics{{"verdicts", Json::object()}, {"fitted_gpus", validation.fitted_gpus}, {"rows", validation.numerics}};
    for (const NumericsFinding& finding : validation.numerics) {
      numerics["verdicts"][std::to_string(finding.gpu)] = validation.verdict(finding.gpu);
    }
    result["numerics"] = std::move(numerics);
  }
  result["checks"] = validation.checks;
  return result;
}

}  // namespace lw::formats
