#include <lanewise/render/report_contents.hpp>

#include <nlohmann/json.hpp>

#include <lanewise/formats/damaged.hpp>
#include <lanewise/formats/roofline.hpp>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/render/comparison.hpp>
#include <lanewise/render/headlines.hpp>
#include <lanewise/render/layout_document.hpp>

namespace lw::render {
namespace {

using formats::Json;

Json map_of(const Form& form) {
  return {{"form", spelling(form)}, {"svg", to_svg(to_document(answer({.form = form}), false))}};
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
  if (result.at("command") == "bench") formats::add_ceilings(result.at("probes"), contents["roofline"]);
  if (result.at("command") == "gemm") formats::add_points(result.at("results"), contents["roofline"]);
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
      formats::detail::refuse_damaged(named.name, error);
    }
  }
  // One GPU's ceilings say nothing about another's GEMM.
  if (!one_gpu) contents["roofline"] = Json::object();
  if (contents["maps"].empty()) contents["maps"].push_back(map_of(form_named<"m16n8k16.bf16">()));
  contents["measurements_csv"] = measurement_table(subjects).csv();
  return contents;
}

Json report_json(const std::string& page) {
  Json result = formats::make_result("report", formats::Source::recording);
  result["page"] = page;
  return result;
}

}  // namespace lw::render
