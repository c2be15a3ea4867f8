#include <lanewise/formats/measurements.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::formats {
namespace {

void copy_facts(Subject& subject, const Json& entry, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (!entry.contains(key) || entry.at(key).is_null()) continue;
    subject.facts[key] = entry.at(key).is_string() ? entry.at(key).get<std::string>() : entry.at(key).dump();
  }
}

Standing standing(bool good) { return good ? Standing::good : Standing::bad; }

Subject check_subject(const Json& check) {
  Subject subject{check.at(check.contains("form") ? "form" : "name"),
                  check.at("status") == "skipped" ? Standing::skipped : standing(check.at("status") == "passed")};
  if (check.at("kind") != "form") subject.id = fmt::format("{}: {}", check.at("kind").get<std::string>(), subject.id);
  if (check.at("gpu") != 0) subject.id += fmt::format(" on GPU {}", check.at("gpu").get<int>());
  copy_facts(subject, check, {"status"});
  return subject;
}

Subject probe_subject(const Json& probe) {
  Subject subject{probe.at("id"), standing(probe.at("status") == "proved" || probe.at("status") == "unproved")};
  copy_facts(subject, probe, {"status", "sass", "implementation"});
  for (const auto& [name, metric] : probe.at("metrics").items()) {
    Measurement& measurement =
        subject.measurements[name] = {metric.at("unit"), metric.at("median"), metric.at("spread")};
    if (measurement.unit != "MHz" && measurement.unit != "W")
      measurement.higher_is_better = metric.at("higher_is_better");
  }
  return subject;
}

Subject gemm_subject(const Json& gemm) {
  const auto text = [&](const char* key) { return gemm.at(key).get<std::string>(); };
  Subject subject{fmt::format("gemm {}x{}x{} {} {} {}", gemm.at("m").dump(), gemm.at("n").dump(), gemm.at("k").dump(),
                              text("dtype"), text("layout"), text("pipeline")),
                  standing(gemm.at("verified"))};
  copy_facts(subject, gemm, {"verified", "kernel"});
  const auto rate = [&](const char* name, const Json& from, const char* key, std::optional<bool> higher_is_better) {
    if (!from.contains(key) || !from.at(key).is_number()) return;
    const double spread = gemm.at("spread").is_number() ? gemm.at("spread").get<double>() : 0;
    subject.measurements[name] = {"TFLOP/s", from.at(key), spread, higher_is_better};
  };
  rate("burst", gemm, "tflops", true);
  rate("sustained", gemm.at("sustained"), "tflops", true);
  rate("cuBLASLt", gemm, "cublas_tflops", std::nullopt);
  return subject;
}

std::vector<Subject> read_subjects(const Json& entries, Subject (*read)(const Json&)) {
  std::vector<Subject> subjects;
  std::map<std::string, int> seen;
  for (const Json& entry : entries) {
    Subject& subject = subjects.emplace_back(read(entry));
    if (const int count = ++seen[subject.id]; count > 1) subject.id += fmt::format(" #{}", count);
  }
  return subjects;
}

}  // namespace

std::vector<Subject> subjects_of(const Json& result, std::string_view name) {
  try {
    const std::string command = result.at("command");
    if (command == "bench") return read_subjects(result.at("probes"), probe_subject);
    if (command == "gemm") return read_subjects(result.at("results"), gemm_subject);
    if (command != "validate") {
      throw BadInput(fmt::format("{} is a result of `{}`; give one of validate, bench or gemm.", name, command));
    }
    return read_subjects(result.at("checks"), check_subject);
  } catch (const Json::exception& error) {
    throw BadInput(fmt::format("{} is damaged ({}); save the result again with --out.", name, error.what()));
  }
}

}  // namespace lw::formats
