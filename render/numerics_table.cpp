#include <lanewise/render/numerics_table.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <map>

#include <lanewise/reference/parameters.hpp>
#include <lanewise/render/table.hpp>

namespace lw::render {
namespace {

using formats::FoundParameter;
using formats::NumericsFinding;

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
    } else if (!is_usual(parameter) && parameter.alike != formats::unobservable) {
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
  std::vector<Column> titles{{"discovered"}};
  for (const ParameterColumn& column : columns) titles.push_back({column.title});
  titles.push_back({"also"});
  Table table(std::move(titles));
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

}  // namespace lw::render
