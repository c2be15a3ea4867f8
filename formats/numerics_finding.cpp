#include <lanewise/formats/numerics_finding.hpp>

#include <nlohmann/json.hpp>

#include <lanewise/formats/json_text.hpp>

namespace lw::formats {

FittedRows fitted_rows(std::span<const NumericsFinding> findings) {
  FittedRows rows;
  for (const NumericsFinding& finding : findings) {
    if (!finding.consistent) continue;
    for (const FoundParameter& parameter : finding.parameters) rows[finding.row][parameter.name] = parameter.value;
  }
  return rows;
}

void to_json(Json& json, const NumericsFinding& finding) {
  json = {{"row", finding.row},         {"gpu", finding.gpu},
          {"forms", finding.forms},     {"consistent", finding.consistent},
          {"matches", finding.matches}, {"parameters", Json::object()},
          {"alike", Json::object()},    {"from_known_row", finding.from_known_row}};
  if (finding.unknown) json["unknown"] = true;
  for (const auto& [name, value, alike] : finding.parameters) {
    json["parameters"][name] = value;
    if (!alike.empty()) json["alike"][name] = alike;
  }
}

void from_json(const Json& json, NumericsFinding& finding) {
  finding = {};
  json.at("row").get_to(finding.row);
  finding.gpu = integer_of<int>(json.at("gpu"));
  json.at("forms").get_to(finding.forms);
  json.at("consistent").get_to(finding.consistent);
  json.at("matches").get_to(finding.matches);
  json.at("from_known_row").get_to(finding.from_known_row);
  finding.unknown = json.value("unknown", false);
  for (const auto& [name, value] : json.at("parameters").items()) {
    finding.parameters.push_back({name, value.get<std::string>(), json.at("alike").value(name, "")});
  }
}

}  // namespace lw::formats
