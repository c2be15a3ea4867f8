#include <lanewise/validators/result/numerics.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include <lanewise/output/table.hpp>
#include <lanewise/reference/parameters.hpp>
#include <lanewise/support/json.hpp>

namespace lw::validators {

FittedRows fitted_rows(std::span<const NumericsFinding> findings) {
  FittedRows rows;
  for (const NumericsFinding& finding : findings) {
    if (!finding.consistent) continue;
    for (const FoundParameter& parameter : finding.parameters) rows[finding.row][parameter.name] = parameter.value;
  }
  return rows;
}

void to_json(support::Json& json, const NumericsFinding& finding) {
  json = {{"row", finding.row},
          {"gpu", finding.gpu},
          {"forms", finding.forms},
          {"consistent", finding.consistent},
          {"matches", finding.matches},
          {"parameters", support::Json::object()},
          {"alike", support::Json::object()},
          {"from_known_row", finding.from_known_row}};
  if (finding.unknown) json["unknown"] = true;
  for (const auto& [name, value, alike] : finding.parameters) {
    json["parameters"][name] = value;
    if (!alike.empty()) json["alike"][name] = alike;
  }
}

void from_json(const support::Json& json, NumericsFinding& finding) {
  finding = {};
  json.at("row").get_to(finding.row);
  finding.gpu = support::integer_of<int>(json.at("gpu"));
  json.at("forms").get_to(finding.forms);
  json.at("consistent").get_to(finding.consistent);
  json.at("matches").get_to(finding.matches);
  json.at("from_known_row").get_to(finding.from_known_row);
  finding.unknown = json.value("unknown", false);
  for (const auto& [name, value] : json.at("parameters").items()) {
    finding.parameters.push_back({name, value.get<std::string>(), json.at("alike").value(name, "")});
  }
}

namespace {

struct ParameterColumn {
  std::string_view parameter;
  const char* title;
};

constexpr std::array<ParameterColumn, 7> columns{{{"scheme", "scheme"},
                                                  {"block_size", "block"},
                                                  {"alignment_bits", "kept"},
                                                  {"exponent_floor", "floor"},
                                                  {"result_bits", "result"},
                                                  {"rounding", "round"},
                                                  {"nan", "NaN"}}};

/// What a plain tensor core has goes unsaid.
bool is_usual(const FoundParameter& parameter) {
  static const std::vector<reference::Parameter> defaults = parameters(reference::Numerics{});
  return std::ranges::count(defaults, reference::Parameter{parameter.name, parameter.value}) != 0;
}

std::vector<std::string> cells_of(const NumericsFinding& finding, bool several_gpus) {
  std::vector<std::string> cells(1 + columns.size(), "-");
  cells[0] = several_gpus ? fmt::format("GPU {}: {}", finding.gpu, finding.row) : finding.row;
  std::vector<std::string> others;
  for (const FoundParameter& parameter : finding.parameters) {
    const auto* const column = std::ranges::find(columns, parameter.name, &ParameterColumn::parameter);
    if (column != columns.end()) {
      cells[1 + (column - columns.begin())] = parameter.shown();
    } else if (!is_usual(parameter) && parameter.alike != unobservable) {
      others.push_back(fmt::format("{} {}", parameter.name, parameter.shown()));
    }
  }
  if (finding.from_known_row) others.emplace_back("searched from a known row");
  cells.push_back(fmt::format("{}", fmt::join(others, ", ")));
  return cells;
}

}  // namespace

std::string matches_text(const NumericsFinding& finding) {
  if (!finding.consistent) return "no consistent row";
  return finding.matches.empty() ? "no known row" : fmt::format("{}", fmt::join(finding.matches, ", "));
}

std::vector<std::string> headline_parameters() {
  std::vector<std::string> names;
  for (const ParameterColumn& column : columns) names.emplace_back(column.parameter);
  return names;
}

std::string numerics_text(std::span<const NumericsFinding> findings, bool several_gpus) {
  if (findings.empty()) return "";
  std::vector<output::Column> titles{{"discovered"}};
  for (const ParameterColumn& column : columns) titles.push_back({column.title});
  titles.push_back({"also"});
  output::Table table(std::move(titles));
  std::map<std::string, std::vector<std::string>> rows_by_matches;
  for (const NumericsFinding& finding : findings) {
    std::vector<std::string> cells = cells_of(finding, several_gpus);
    rows_by_matches[matches_text(finding)].push_back(cells[0]);
    table.add(std::move(cells));
  }
  std::string text = "\n" + table.text() + "\n";
  for (const auto& [matches, rows] : rows_by_matches)
    text += fmt::format("Matching {}: {}.\n", matches, fmt::join(rows, "; "));
  return text;
}

}  // namespace lw::validators
