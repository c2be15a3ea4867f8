#include <lanewise/reports/measurements.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include <lanewise/microbench/gemm/result.hpp>
#include <lanewise/microbench/result.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/ptx_atoms/alternatives.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/json.hpp>
#include <lanewise/support/text.hpp>
#include <lanewise/validators/result/numerics.hpp>
#include <lanewise/validators/result/validation.hpp>

namespace lw::reports {
namespace {

void copy_facts(Subject& subject, const support::Json& entry, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (!entry.contains(key) || entry.at(key).is_null()) continue;
    subject.facts[key] = entry.at(key).is_string() ? entry.at(key).get<std::string>() : entry.at(key).dump();
  }
}

constexpr std::array measuring_names{"validate", "bench", "gemm"};

Standing standing(bool good) { return good ? Standing::good : Standing::bad; }

std::string on_gpu(int gpu) { return gpu == 0 ? "" : fmt::format(" on GPU {}", gpu); }

Subject check_subject(const support::Json& check) {
  Subject subject{check.at(check.contains("form") ? "form" : "name"),
                  check.at("status") == name(validators::Status::skipped)
                      ? Standing::skipped
                      : standing(check.at("status") == name(validators::Status::passed))};
  if (check.at("kind") != validators::check_kind::form)
    subject.id = fmt::format("{}: {}", check.at("kind").get<std::string>(), subject.id);
  subject.aliases = {subject.id};
  subject.id += on_gpu(support::integer_of<int>(check.at("gpu")));
  copy_facts(subject, check, {"status"});
  if (subject.standing == Standing::good && check.value("wrong_elements", 0.0) > 0) {
    subject.standing = Standing::bad;
    subject.facts["status"] = name(validators::Status::failed);
  }
  return subject;
}

/// Two sound GPUs pass the same checks, so it is here that they differ.
Subject numerics_subject(const support::Json& row) {
  const auto finding = row.get<validators::NumericsFinding>();
  Subject subject{"parameters of " + finding.row + on_gpu(finding.gpu)};
  subject.aliases = {"parameters of " + finding.row};
  for (const validators::FoundParameter& parameter : finding.parameters)
    subject.facts[parameter.name] = parameter.shown();
  return subject;
}

Subject probe_subject(const microbench::ProbeResult& probe) {
  Subject subject{probe.id, probe.status == microbench::ProbeStatus::skipped
                                ? Standing::skipped
                                : standing(microbench::is_usable(probe.status))};
  subject.facts = {{"status", name(probe.status)}, {"sass", probe.sass}, {"implementation", probe.implementation}};
  for (const microbench::Metric& metric : probe.metrics) {
    Measurement& measurement = subject.measurements[metric.name] = {metric.unit, metric.median, metric.spread};
    if (metric.unit != output::unit::megahertz && metric.unit != output::unit::watts)
      measurement.higher_is_better = metric.higher_is_better;
  }
  return subject;
}

Subject gemm_subject(const microbench::GemmResult& gemm) {
  const auto detail = [](const std::optional<std::string>& text) { return text ? ", " + *text : ""; };
  // A suite's row is the same row whichever pipeline dispatch picks for it.
  const std::string row = detail(gemm.suite) + detail(gemm.step);
  const std::string problem =
      fmt::format("gemm {}x{}x{} {} {}{}", gemm.m, gemm.n, gemm.k, gemm.dtype, gemm.layout, gemm.details);
  const std::string on_pipeline = problem + " " + gemm.pipeline;
  Subject subject{row.empty() ? on_pipeline : problem + row, standing(gemm.verified)};
  if (!gemm.step) subject.aliases = {on_pipeline, problem};
  subject.in_suite = !row.empty();
  subject.facts["verified"] = gemm.verified ? "true" : "false";
  if (!gemm.kernel.empty()) subject.facts["kernel"] = gemm.kernel;
  const auto rate = [&](const char* what, std::optional<double> tflops, std::optional<bool> higher_is_better) {
    if (tflops) subject.measurements[what] = {output::unit::tflops, *tflops, gemm.spread.value_or(0), higher_is_better};
  };
  rate("burst", gemm.burst.tflops, true);
  if (gemm.sustained) rate("sustained", gemm.sustained->rates.tflops, true);
  rate("cuBLASLt", gemm.burst.cublas_tflops, std::nullopt);
  return subject;
}

template <class Entries, class Read>
std::vector<Subject> read_subjects(const Entries& entries, Read read) {
  std::vector<Subject> subjects;
  std::map<std::string, int> seen;
  for (const auto& entry : entries) {
    Subject& subject = subjects.emplace_back(read(entry));
    if (const int count = ++seen[subject.id]; count > 1) subject.id += fmt::format(" #{}", count);
  }
  return subjects;
}

}  // namespace

std::optional<Measuring> measuring_of(const support::Json& result) {
  const auto* found = std::ranges::find(measuring_names, result.at("command").get<std::string>());
  if (found == measuring_names.end()) return std::nullopt;
  return static_cast<Measuring>(found - measuring_names.begin());
}

std::map<std::string, output::Machine> machines_of(const support::Json& result) {
  if (result.contains("machines") && !result.at("machines").empty()) return result.at("machines");
  return {{"0", result.value("machine", support::Json::object()).get<output::Machine>()}};
}

std::vector<Subject> subjects_of(const support::Json& result, std::string_view name) {
  try {
    const std::optional<Measuring> command = measuring_of(result);
    if (!command) {
      throw BadInput(fmt::format("{} is a result of `{}`; give one of {}.", name,
                                 result.at("command").get<std::string>(), lw::alternatives(measuring_names)));
    }
    if (command == Measuring::bench) return read_subjects(microbench::read_bench_result(result).probes, probe_subject);
    if (command == Measuring::gemm) return read_subjects(microbench::read_gemm_report(result).results, gemm_subject);
    std::vector<Subject> subjects = read_subjects(result.at("checks"), check_subject);
    if (result.contains("numerics")) {
      for (const support::Json& row : result.at("numerics").at("rows")) subjects.push_back(numerics_subject(row));
    }
    // A run on one GPU can be held to a run on another, but among several GPUs none may stand in for one that is gone.
    if (result.contains("machines")) {
      for (Subject& subject : subjects) subject.aliases.clear();
    }
    return subjects;
  } catch (const support::Json::exception& error) {
    support::detail::refuse_damaged(name, error);
  }
}

output::Table measurement_table(const std::vector<Subject>& subjects) {
  output::Table table({{"subject"},
                       {"measurement"},
                       {"value", output::Align::right},
                       {"unit"},
                       {"spread", output::Align::right},
                       {"sass"}});
  for (const Subject& subject : subjects) {
    const auto sass = subject.facts.find("sass");
    for (const auto& [what, measurement] : subject.measurements) {
      table.add({subject.id, what, fmt::format("{:.6g}", measurement.value), measurement.unit,
                 fmt::format("{:.3g}", measurement.spread), sass == subject.facts.end() ? "" : sass->second});
    }
  }
  return table;
}

}  // namespace lw::reports
