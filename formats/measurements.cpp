#include <lanewise/formats/measurements.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <lanewise/formats/damaged.hpp>
#include <lanewise/formats/json_text.hpp>
#include <lanewise/formats/numerics_finding.hpp>
#include <lanewise/formats/text.hpp>
#include <lanewise/ptx_atoms/basics.cuh>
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

std::string on_gpu(int gpu) { return gpu == 0 ? "" : fmt::format(" on GPU {}", gpu); }

Subject check_subject(const Json& check) {
  Subject subject{check.at(check.contains("form") ? "form" : "name"),
                  check.at("status") == "skipped" ? Standing::skipped : standing(check.at("status") == "passed")};
  if (check.at("kind") != "form") subject.id = fmt::format("{}: {}", check.at("kind").get<std::string>(), subject.id);
  subject.id += on_gpu(integer_of<int>(check.at("gpu")));
  copy_facts(subject, check, {"status"});
  return subject;
}

/// Two sound GPUs pass the same checks, so it is here that they differ.
Subject numerics_subject(const Json& row) {
  const auto finding = row.get<NumericsFinding>();
  Subject subject{"parameters of " + finding.row + on_gpu(finding.gpu)};
  for (const auto& [name, value, alike] : finding.parameters) subject.facts[name] = alike.empty() ? value : alike;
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
  if (!is_one_of<std::string_view>(text("layout"), "tn", "nn", "nt", "tt")) {
    throw BadInput(
        fmt::format("a saved GEMM has the layout {}, where tn, nn, nt or tt belongs.", excerpt(text("layout"))));
  }
  const auto detail = [&](const char* key) {
    return gemm.contains(key) && gemm.at(key).is_string() ? ", " + text(key) : "";
  };
  // A suite's row is the same row whichever pipeline dispatch picks for it.
  const std::string row = detail("suite") + detail("step");
  Subject subject{fmt::format("gemm {}x{}x{} {} {}{}", gemm.at("m").dump(), gemm.at("n").dump(), gemm.at("k").dump(),
                              text("dtype"), text("layout"), row.empty() ? " " + text("pipeline") : row),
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
    std::vector<Subject> subjects = read_subjects(result.at("checks"), check_subject);
    if (!result.contains("numerics")) return subjects;
    for (const Json& row : result.at("numerics").at("rows")) subjects.push_back(numerics_subject(row));
    return subjects;
  } catch (const Json::exception& error) {
    detail::refuse_damaged(name, error);
  }
}

}  // namespace lw::formats
