#include <lanewise/render/findings.hpp>

#include <fmt/core.h>

#include <lanewise/formats/text.hpp>
#include <lanewise/render/table.hpp>

namespace lw::render {
namespace {

std::string indented(std::string_view text) {
  std::string result;
  for (const std::string_view line : formats::split_lines(text)) {
    if (!line.empty()) result += fmt::format("    {}\n", line);
  }
  return result;
}

/// A star marks each wrong cell, for terminals without colour.
std::string side_by_side(const formats::Comparison& comparison, bool colour) {
  std::vector<Column> columns{{"got"}};
  for (const std::string& title : comparison.column_names) columns.push_back({title});
  columns.push_back({"| expected"});
  for (const std::string& title : comparison.column_names) columns.push_back({title});
  Table table(columns);
  const std::size_t width = comparison.column_names.size();
  for (std::size_t row = 0; row < comparison.row_names.size(); ++row) {
    std::vector<std::string> cells{comparison.row_names[row]};
    for (std::size_t at = row * width; at < (row + 1) * width; ++at) {
      const std::string& got = comparison.got.at(at);
      const bool wrong = comparison.wrong.empty() ? got != comparison.expected.at(at) : comparison.wrong.at(at);
      cells.push_back(wrong ? paint(got + "*", Tone::bad, colour) : got);
    }
    cells.push_back("| " + comparison.row_names[row]);
    for (std::size_t at = row * width; at < (row + 1) * width; ++at) cells.push_back(comparison.expected[at]);
    table.add(std::move(cells));
  }
  return indented(comparison.title) + indented(table.text());
}

std::string heading(const formats::Finding& finding, bool colour) {
  const formats::Severity severity = severity_of(finding.kind);
  const Tone tone = severity == formats::Severity::error     ? Tone::bad
                    : severity == formats::Severity::warning ? Tone::warning
                                                             : Tone::strong;
  std::string place = finding.file;
  if (finding.line > 0) place += fmt::format(":{}", finding.line);
  return fmt::format("{}{}: {}{}\n", place.empty() ? "" : place + ": ", paint(name(severity), tone, colour),
                     paint(name(finding.kind), Tone::strong, colour),
                     finding.operand.empty() ? "" : fmt::format(" (operand {})", finding.operand));
}

}  // namespace

std::string findings_text(std::span<const formats::Finding> findings, bool colour) {
  std::string text;
  for (const formats::Finding& finding : findings) {
    text += heading(finding, colour) + indented(finding.message);
    if (!finding.comparison.got.empty()) text += "\n" + side_by_side(finding.comparison, colour);
    text += "\n";
  }
  return text;
}

}  // namespace lw::render
