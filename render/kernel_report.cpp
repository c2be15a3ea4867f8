#include <lanewise/render/kernel_report.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/render/findings.hpp>
#include <lanewise/render/table.hpp>

namespace lw::render {

std::string to_text(const formats::KernelReport& report, bool colour) {
  std::string text = report.output;
  if (!text.empty()) text += text.ends_with('\n') ? "\n" : "\n\n";
  for (const formats::Dump& dump : report.dumps) {
    std::vector<Column> columns;
    for (const std::string& title : dump.columns) columns.push_back({title});
    Table table(columns);
    for (const auto& row : dump.rows) table.add(row);
    text += fmt::format("{}\n{}\n", paint(dump.title, Tone::strong, colour), table.text());
  }
  text += findings_text(report.findings, colour);
  const auto errors = std::ranges::count(report.findings, formats::Severity::error,
                                         [](const formats::Finding& one) { return severity_of(one.kind); });
  text +=
      fmt::format("{}: {}\n", report.kernel,
                  errors == 0 ? paint("no errors found", Tone::good, colour)
                              : paint(fmt::format("{} error{}", errors, errors == 1 ? "" : "s"), Tone::bad, colour));
  for (const std::string& sentence : report.covered) text += fmt::format("  {}\n", sentence);
  return text;
}

}  // namespace lw::render
