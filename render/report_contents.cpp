#include <lanewise/render/report_contents.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/ptx_atoms/type_lookup.hpp>
#include <lanewise/render/comparison.hpp>
#include <lanewise/render/headlines.hpp>
#include <lanewise/render/layout_document.hpp>

namespace lw::render {
namespace {

using formats::Json;

Json map_of(const Form& form) {
  return {{"form", spelling(form)}, {"svg", to_svg(to_document(answer({.form = form}), false))}};
}

/// The highest rates that the probes reached: from DRAM, and for each type on random data.
void add_ceilings(const Json& probes, Json& roofline) {
  for (const Json& probe : probes) {
    if (probe.at("status") == "failed" || !probe.at("metrics").contains("rate")) continue;
    const Json& parameters = probe.at("parameters");
    const auto raise = [&](Json& ceiling) {
      ceiling =
          std::max(ceiling.is_null() ? 0 : ceiling.get<double>(), probe["metrics"]["rate"].at("median").get<double>());
    };
    if (probe.at("group") == "copy" && parameters.at("source") == "dram" && parameters.value("multicast", 1) == 1) {
      raise(roofline["gigabytes_per_second"]);
    }
    if (probe.at("group") == "gpu" && parameters.at("data") == "random" && parameters.at("sparse") == false &&
        probe.at("implementation") == "native") {
      raise(roofline["tflops"][parameters.at("type").get<std::string>()]);
    }
  }
}

/// Intensity counts each matrix once, in the input type.
void add_points(const Json& gemms, Json& roofline) {
  for (const Json& gemm : gemms) {
    if (!gemm.at("tflops").is_number()) continue;
    const std::string dtype = gemm.at("dtype");
    const Type type = find_type(dtype);
    const double m = gemm.at("m");
    const double n = gemm.at("n");
    const double k = gemm.at("k");
    const double bytes = (m * k + k * n + m * n) * bits(type) / 8;
    if (bytes > 0)
      roofline["points"].push_back(
          {{"intensity", 2 * m * n * k / bytes}, {"tflops", gemm.at("tflops")}, {"dtype", dtype}});
  }
}

void add_result(const NamedResult& named, Json& contents, std::vector<formats::Subject>& subjects) {
  const Json& result = *named.result;
  if (result.at("command") == "layout")
    return contents["maps"].push_back(map_of(parse_form(result.at("form").get<std::string>())));
  if (result.at("command") == "tune") {
    return contents["runs"].push_back(
        {{"name", named.name}, {"origin", origin_text(result)}, {"headlines", Json::array()}, {"result", result}});
  }
  for (formats::Subject& subject : formats::subjects_of(result, named.name)) subjects.push_back(std::move(subject));
  contents["runs"].push_back(
      {{"name", named.name}, {"origin", origin_text(result)}, {"headlines", headlines(result)}, {"result", result}});
  if (result.at("command") == "bench") add_ceilings(result.at("probes"), contents["roofline"]);
  if (result.at("command") == "gemm") add_points(result.at("results"), contents["roofline"]);
}

}  // namespace

Json report_contents(std::span<const NamedResult> results) {
  Json contents = {{"runs", Json::array()}, {"maps", Json::array()}, {"roofline", Json::object()}};
  std::vector<formats::Subject> subjects;
  std::string gpu;
  bool one_gpu = true;
  for (const NamedResult& named : results) {
    try {
      add_result(named, contents, subjects);
      const std::string its_gpu = named.result->value("machine", Json::object()).value("gpu", gpu);
      one_gpu = one_gpu && (gpu.empty() || gpu == its_gpu);
      gpu = its_gpu;
    } catch (const Json::exception& error) {
      throw BadInput(fmt::format("{} is damaged ({}); save the result again with --out.", named.name, error.what()));
    }
  }
  // One GPU's ceilings say nothing about another's GEMM.
  if (!one_gpu) contents["roofline"] = Json::object();
  if (contents["maps"].empty()) contents["maps"].push_back(map_of(form_named<"m16n8k16.bf16">()));
  contents["measurements_csv"] = measurement_table(subjects).csv();
  return contents;
}

}  // namespace lw::render
