#include <lanewise/render/numerics_table.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <set>

#include <lanewise/render/table.hpp>

namespace lw::render {
namespace {

using formats::FoundParameter;
using formats::NumericsFinding;

constexpr std::array<std::string_view, 7> columns{
    "scheme", "block_size", "alignment_bits", "exponent_floor", "result_bits", "rounding", "nan"};

std::string value_text(const FoundParameter& parameter) {
  return parameter.alike.empty() ? parameter.value : parameter.alike;
}

/// What nearly every row has goes unsaid.
bool is_usual(const FoundParameter& parameter) {
  static const std::set<std::string_view> usual{"no", "0", "toward_zero", "first_block", "infinity"};
  return usual.contains(parameter.value) || (parameter.name == "group_size" && parameter.value == "1");
}

std::vector<std::string> cells_of(const NumericsFinding& finding, bool several_gpus) {
  std::vector<std::string> cells(1 + columns.size(), "-");
  cells[0] = several_gpus ? fmt::format("GPU {}: {}", finding.gpu, finding.row) : finding.row;
  std::vector<std::string> others;
  for (const FoundParameter& parameter : finding.parameters) {
    const auto* const column = std::ranges::find(columns, parameter.name);
    if (column != columns.end()) {
      cells[1 + (column - columns.begin())] = value_text(parameter);
    } else if (!is_usual(parameter) && parameter.alike != "unobservable") {
      others.push_back(fmt::format("{} {}", parameter.name, value_text(parameter)));
    }
  }
  if (finding.from_known_row) others.emplace_back("searched from a known row");
  cells.push_back(fmt::format("{}", fmt::join(others, ", ")));
  return cells;
}

std::string matches_text(const NumericsFinding& finding) {
  if (!finding.consistent) return "no consistent row";
  return finding.matches.empty() ? "no known row" : fmt::format("{}", fmt::join(finding.matches, ", "));
}

}  // namespace

std::string numerics_text(std::span<const NumericsFinding> findings, bool several_gpus) {
  if (findings.empty()) return "";
  Table table({{"discovered"}, {"scheme"}, {"block"}, {"kept"}, {"floor"}, {"result"}, {"round"}, {"NaN"}, {"also"}});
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
