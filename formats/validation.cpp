#include <lanewise/formats/validation.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include <lanewise/formats/escape.hpp>

namespace lw::formats {

NLOHMANN_JSON_SERIALIZE_ENUM(Status,
                             {{Status::failed, "failed"}, {Status::passed, "passed"}, {Status::skipped, "skipped"}})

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
  visit(c.kind == "form" ? "form" : "name", c.name);
  visit("group", c.group);
  visit("gpu", c.gpu);
  visit("status", c.status);
  visit("reason", c.reason);
  visit("variants", c.variants);
  visit("elements", c.elements);
  visit("wrong_elements", c.wrong_elements);
  visit("elements_by_inputs", c.elements_by_inputs);
  visit("failure", c.failure);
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

std::string mismatch_text(const Mismatch& m) {
  const std::string place = m.lane < 0 ? "" : fmt::format("lane {}, register {}, slot {}, ", m.lane, m.reg, m.slot);
  return fmt::format("{}{}: expected {}, got {}", place, m.element, m.expected, m.got);
}

std::string junit_case(const Check& check, bool several_gpus) {
  const std::string group = several_gpus ? fmt::format("GPU {}: {}", check.gpu, check.group) : check.group;
  const std::string head =
      fmt::format(R"(    <testcase classname="{}" name="{}")", escape_xml(group), escape_xml(check.name));
  if (check.status == Status::passed) return head + "/>\n";
  const std::string body =
      check.failure ? fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", escape_xml(check.failure->kind),
                                  escape_xml(check.failure->cause), escape_xml(failure_text(check)))
                    : fmt::format(R"(<{} message="{}"/>)", check.status == Status::failed ? "failure" : "skipped",
                                  escape_xml(check.reason));
  return fmt::format("{}>{}</testcase>\n", head, body);
}

}  // namespace

int Validation::count(Status status) const {
  return static_cast<int>(std::ranges::count(checks, status, &Check::status));
}

std::string Validation::verdict(int gpu) const {
  std::optional<std::vector<std::string>> matches;
  for (const NumericsFinding& finding : numerics) {
    if (finding.gpu != gpu) continue;
    if (!finding.consistent) return "faulty";
    if (!matches) matches = finding.matches;
    std::erase_if(*matches, [&](const std::string& arch) { return std::ranges::count(finding.matches, arch) == 0; });
  }
  if (!matches) return "";
  const auto failed = [&](const Check& check) { return check.gpu == gpu && check.status == Status::failed; };
  const auto row_differs = [&](const Check& check) {
    return failed(check) && check.kind == "numerics" && check.failure && check.failure->kind == "rounding";
  };
  if (std::ranges::any_of(checks, row_differs)) return "differs from the model of its architecture";
  if (std::ranges::any_of(checks, failed)) return "faulty";
  return matches->empty() ? "new behaviour, self-consistent" : fmt::format("matches {}", fmt::join(*matches, ", "));
}

void to_json(Json& json, const Check& check) {
  json = {{"kind", check.kind}};
  fields(check, Writer{&json});
}

void from_json(const Json& json, Check& check) {
  json.at("kind").get_to(check.kind);
  fields(check, Reader{&json});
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
  result["passed"] = validation.count(Status::passed);
  result["failed"] = validation.count(Status::failed);
  result["skipped"] = validation.count(Status::skipped);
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

std::string to_junit(const Validation& validation) {
  const std::string counts =
      fmt::format(R"(tests="{}" failures="{}" errors="0" skipped="{}")", validation.checks.size(),
                  validation.count(Status::failed), validation.count(Status::skipped));
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite name=\"lanewise validate\" {0}>\n"
      "    <properties>\n",
      counts);
  const auto property = [&](std::string_view key, std::string_view value) {
    xml += fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", key, escape_xml(value));
  };
  property("source", name(validation.source));
  for (const auto& [gpu, machine] : validation.machines) property(fmt::format("gpu{}", gpu), machine.gpu);
  property("level", validation.level);
  property("seed", std::to_string(validation.seed));
  xml += "    </properties>\n";
  for (const Check& check : validation.checks) xml += junit_case(check, validation.machines.size() > 1);
  return xml + "  </testsuite>\n</testsuites>\n";
}

std::string failure_text(const Check& check) {
  if (!check.failure) return fmt::format("{}\n  {}\n", check.name, check.reason);
  const Failure& f = *check.failure;
  std::string text = fmt::format("{}\n  {}: {}\n", check.name, f.kind, f.cause);
  if (!f.variant.empty()) text += fmt::format("  issued with {}\n", f.variant);
  if (!f.inputs.empty()) {
    text += fmt::format("  inputs: {}{}{}\n", f.inputs, f.trial < 0 ? "" : fmt::format(", trial {}", f.trial),
                        f.sm < 0 ? "" : fmt::format(", on SM {}", f.sm));
  }
  if (f.first) text += fmt::format("  {}\n", mismatch_text(*f.first));
  if (check.wrong_elements != 0) {
    text += fmt::format("  {} of {} elements are wrong\n", check.wrong_elements, check.elements);
  }
  if (!f.shrunk.empty()) {
    text += check.kind == "numerics" ? "  the simplest of them:\n" : "  shrunk to these inputs, with the rest zero:\n";
  }
  for (const std::string& line : f.shrunk) text += fmt::format("    {}\n", line);
  if (!f.repeat.empty()) text += fmt::format("  repeat with: {}\n", f.repeat);
  return text;
}

}  // namespace lw::formats
