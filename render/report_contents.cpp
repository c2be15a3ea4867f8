#include <lanewise/render/report_contents.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include <lanewise/formats/check_tally.hpp>
#include <lanewise/formats/damaged.hpp>
#include <lanewise/formats/numerics_finding.hpp>
#include <lanewise/formats/own_files.hpp>
#include <lanewise/formats/roofline.hpp>
#include <lanewise/formats/saved_gemms.hpp>
#include <lanewise/formats/saved_probes.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/render/headlines.hpp>
#include <lanewise/render/json_cells.hpp>
#include <lanewise/render/layout_document.hpp>
#include <lanewise/render/measurements.hpp>
#include <lanewise/render/numerics_table.hpp>
#include <lanewise/render/origin.hpp>

namespace lw::render {
namespace {

using formats::Json;

Json map_of(const Form& form) {
  return {{"form", spelling(form)},
          {"svg", to_svg(to_document(answer({.form = form}), false))},
          {"html", formats::sealed_page(to_html(to_document(answer({.form = form}))))}};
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
  for (const auto& [number, machine] : formats::machines_of(result))
    ++counts[machine.gpu.empty() ? machine.arch : machine.gpu];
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
  if (witness.source == name(formats::Source::recording)) {
    subject = "Recording of " + witness.gpu;
    banner = fmt::format(
        "Not this machine's GPU: these results are from a recording of {}, and no GPU was tested here.", witness.gpu);
  } else if (witness.source != name(formats::Source::gpu)) {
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
  for (const Json& row : detail::field(result, "/numerics/rows")) {
    Json& shown = discovered.emplace_back(row);
    const auto finding = row.get<formats::NumericsFinding>();
    for (const formats::FoundParameter& parameter : finding.parameters)
      shown["parameters"][parameter.name] = parameter.shown();
    shown["matching"] = matches_text(finding);
  }
  return {{"tally", formats::tally_checks(result.at("checks"))},
          {"discovered", discovered},
          {"discovered_columns", headline_parameters()}};
}

Json probe_parts(const Json& probes) {
  Json parts = {{"measured", Json::array()}, {"fastest", Json::array()}};
  for (const Json& probe : probes) {
    if (!formats::has_figures(probe)) continue;
    // These probes are drawn in pairs, under what their labels share.
    Json& measured = parts["measured"].emplace_back(probe);
    if (probe.at("group") == "gpu") measured["pair"] = formats::label_without(probe, "data");
    if (probe.at("group") == "copy") measured["pair"] = formats::label_without(probe, "source");
  }
  for (const Json* probe : formats::fastest_of_each_kind(probes)) parts["fastest"].push_back(*probe);
  return parts;
}

Json gemm_parts(Json gemms) {
  for (Json& gemm : gemms)
    gemm.update({{"details", formats::problem_details(gemm)}, {"is_step", formats::is_step(gemm)}});
  return {{"gemms", gemms}};
}

void add_result(const NamedResult& named, Json& contents, std::vector<formats::Subject>& subjects) {
  const Json& result = *named.result;
  if (result.at("command") == "layout")
    return contents["maps"].push_back(map_of(parse_form(result.at("form").get<std::string>())));
  // A tuning is drawn as it stands. Any other result must have subjects.
  if (result.at("command") != "tune") {
    for (formats::Subject& subject : formats::subjects_of(result, named.name)) subjects.push_back(std::move(subject));
  }
  Json run = {
      {"name", named.name}, {"origin", origin_text(result)}, {"headlines", headlines(result)}, {"result", result}};
  const std::optional<formats::Measuring> command = formats::measuring_of(result);
  if (command == formats::Measuring::validate) {
    run.update(validation_parts(result));
  } else if (command == formats::Measuring::bench) {
    run.update(probe_parts(result.at("probes")));
    formats::add_ceilings(result.at("probes"), contents["roofline"]);
  } else if (command == formats::Measuring::gemm) {
    run.update(gemm_parts(result.at("results")));
    formats::add_points(result.at("results"), contents["roofline"]);
  }
  contents["runs"].push_back(std::move(run));
}

}  // namespace

Json report_contents(std::span<const NamedResult> results, std::span<const std::string> own_gpus) {
  Json contents = {{"runs", Json::array()}, {"maps", Json::array()}, {"roofline", Json::object()}};
  std::vector<formats::Subject> subjects;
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
      formats::detail::refuse_damaged(named.name, error);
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
  Json result = formats::make_result("report", formats::Source::recording);
  result["page"] = page;
  return result;
}

}  // namespace lw::render
