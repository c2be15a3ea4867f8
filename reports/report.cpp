#include <lanewise/reports/report.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include <lanewise/inspect/forms/layout_map.hpp>
#include <lanewise/microbench/gemm/result.hpp>
#include <lanewise/microbench/result.hpp>
#include <lanewise/output/own_files.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reports/headlines.hpp>
#include <lanewise/reports/measurements.hpp>
#include <lanewise/support/json.hpp>
#include <lanewise/validators/result/numerics.hpp>
#include <lanewise/validators/result/validation.hpp>

namespace lw::reports {

namespace {

/// The highest rates that the probes reached: from DRAM, and for each type on random data.
void add_ceilings(const microbench::BenchResult& bench, support::Json& roofline) {
  for (const microbench::ProbeResult& probe : bench.probes) {
    const double rate = probe.rate();
    if (rate <= 0) continue;
    const auto raise = [&](support::Json& ceiling) {
      ceiling = std::max(ceiling.is_null() ? 0 : ceiling.get<double>(), rate);
    };
    if (probe.group == "copy" && probe.has({{"source", "dram"}}) &&
        probe.parameter<int>("multicast").value_or(1) == 1) {
      raise(roofline["gigabytes_per_second"]);
    }
    const auto type = probe.parameter<std::string>("type");
    if (probe.group == "gpu" && type && probe.has({{"data", "random"}, {"sparse", false}}) &&
        probe.implementation == "native") {
      raise(roofline["tflops"][*type]);
    }
  }
}

}  // namespace

void add_points(std::span<const microbench::GemmResult> gemms, support::Json& roofline) {
  for (const microbench::GemmResult& gemm : gemms) {
    if (!gemm.burst.tflops || gemm.step) continue;
    const double m = gemm.m;
    const double n = gemm.n;
    const double k = gemm.k;
    const double bytes = ((m * k + k * n) * bits(gemm.type()) + m * n * bits(gemm.out_dtype)) / 8;
    if (bytes > 0)
      roofline["points"].push_back(
          {{"intensity", 2 * m * n * k / bytes}, {"tflops", *gemm.burst.tflops}, {"dtype", gemm.dtype}});
  }
}

namespace {

using support::Json;

Json map_of(const Form& form) {
  return {{"form", spelling(form)},
          {"svg", output::to_svg(inspect::to_document(reference::answer({.form = form}), false))},
          {"html", output::sealed_page(output::to_html(inspect::to_document(reference::answer({.form = form}))))}};
}

/// The results that one GPU gave, or one recording of it.
struct Witness {
  std::string gpu;
  std::string source;
  bool is_own = false;
  Tally tally;
};

void add_witness(const Json& result, std::span<const std::string> own_gpus, std::vector<Witness>& witnesses) {
  if (result.at("command") == "layout") return;
  std::map<std::string, int> counts;
  for (const auto& [number, machine] : machines_of(result)) ++counts[machine.gpu.empty() ? machine.arch : machine.gpu];
  Witness seen{.source = result.value("source", ""), .is_own = true};
  for (const auto& [gpu, count] : counts) {
    seen.gpu += fmt::format("{}{}{}", seen.gpu.empty() ? "" : ", ", count == 1 ? "" : fmt::format("{} × ", count), gpu);
    seen.is_own = seen.is_own && std::ranges::count(own_gpus, gpu) > 0;
  }
  auto known =
      std::ranges::find_if(witnesses, [&](const Witness& w) { return w.gpu == seen.gpu && w.source == seen.source; });
  if (known == witnesses.end()) known = witnesses.insert(known, seen);
  known->tally.add(result);
}

Json verdict_of(const Witness& witness) {
  std::string subject = witness.gpu;
  std::string banner;
  if (witness.source == name(output::Source::recording)) {
    subject = "Recording of " + witness.gpu;
    banner = fmt::format(
        "Not this machine's GPU: these results are from a recording of {}, and no GPU was tested here.", witness.gpu);
  } else if (witness.source != name(output::Source::gpu)) {
    subject = "Host model";
    banner = "No GPU was tested: these results are from the host model.";
  } else if (!witness.is_own) {
    banner = fmt::format(
        "Not this machine's GPU: these results were measured on {}, which the machine that drew this page does not "
        "have.",
        witness.gpu);
  }
  const Tally& tally = witness.tally;
  return {{"subject", subject},     {"verdict", tally.verdict()}, {"banner", banner},
          {"passed", tally.passed}, {"failed", tally.failed},     {"skipped", tally.skipped}};
}

Json validation_parts(const Json& result) {
  Json discovered = Json::array();
  for (const Json& row : result.value("numerics", Json::object()).value("rows", Json::array())) {
    Json& shown = discovered.emplace_back(row);
    const auto finding = row.get<validators::NumericsFinding>();
    for (const validators::FoundParameter& parameter : finding.parameters)
      shown["parameters"][parameter.name] = parameter.shown();
    shown["matching"] = validators::matches_text(finding);
  }
  return {{"tally", validators::tally_checks(result.at("checks"))},
          {"discovered", discovered},
          {"discovered_columns", validators::headline_parameters()}};
}

Json probe_parts(const microbench::BenchResult& bench) {
  Json parts = {{"measured", Json::array()}, {"fastest", Json::array()}};
  for (const microbench::ProbeResult& probe : bench.probes) {
    if (!probe.has_figures()) continue;
    Json& measured = parts["measured"].emplace_back(probe);
    if (probe.group == "gpu" || probe.group == "copy") measured["pair"] = probe.pair_label;
  }
  for (const microbench::ProbeResult* probe : microbench::fastest_of_each_kind(bench))
    parts["fastest"].emplace_back(*probe);
  return parts;
}

Json gemm_parts(std::span<const microbench::GemmResult> gemms) {
  Json rows = Json::array();
  for (const microbench::GemmResult& gemm : gemms)
    rows.emplace_back(gemm).update({{"details", gemm.details}, {"is_step", gemm.step.has_value()}});
  return {{"gemms", rows}};
}

void add_result(const NamedResult& named, Json& contents, std::vector<Subject>& subjects) {
  const Json& result = *named.result;
  if (result.at("command") == "layout")
    return contents["maps"].push_back(map_of(parse_form(result.at("form").get<std::string>())));
  // A tuning is drawn as it stands. Any other result must have subjects.
  if (result.at("command") != "tune") {
    for (Subject& subject : subjects_of(result, named.name)) subjects.push_back(std::move(subject));
  }
  Json run = {{"name", named.name},
              {"origin", output::origin_text(result)},
              {"headlines", headlines(result)},
              {"result", result}};
  const std::optional<Measuring> command = measuring_of(result);
  if (command == Measuring::validate) {
    run.update(validation_parts(result));
  } else if (command == Measuring::bench) {
    const microbench::BenchResult bench = microbench::read_bench_result(result);
    run.update(probe_parts(bench));
    add_ceilings(bench, contents["roofline"]);
  } else if (command == Measuring::gemm) {
    const microbench::GemmReport report = microbench::read_gemm_report(result);
    run.update(gemm_parts(report.results));
    add_points(report.results, contents["roofline"]);
  }
  contents["runs"].push_back(std::move(run));
}

}  // namespace

Json report_contents(std::span<const NamedResult> results, std::span<const std::string> own_gpus) {
  Json contents = {{"runs", Json::array()}, {"maps", Json::array()}, {"roofline", Json::object()}};
  std::vector<Subject> subjects;
  std::vector<Witness> witnesses;
  std::string gpu;
  bool one_gpu = true;
  for (const NamedResult& named : results) {
    try {
      add_result(named, contents, subjects);
      add_witness(*named.result, own_gpus, witnesses);
      const std::string its_gpu = named.result->value("machine", Json::object()).value("gpu", gpu);
      one_gpu = one_gpu && (gpu.empty() || gpu == its_gpu);
      gpu = its_gpu;
    } catch (const Json::exception& error) {
      support::detail::refuse_damaged(named.name, error);
    }
  }
  contents["verdicts"] = Json::array();
  for (const Witness& witness : witnesses) contents["verdicts"].push_back(verdict_of(witness));
  // One GPU's ceilings say nothing about another's GEMM.
  if (!one_gpu) contents["roofline"] = Json::object();
  if (contents["maps"].empty()) contents["maps"].push_back(map_of(showcase_form));
  contents["measurements_csv"] = measurement_table(subjects).csv();
  return contents;
}

Json report_json(const std::string& page) {
  Json result = output::make_result("report", output::Source::recording);
  result["page"] = page;
  return result;
}

}  // namespace lw::reports
