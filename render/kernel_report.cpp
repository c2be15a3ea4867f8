#include <lanewise/render/kernel_report.hpp>

#include <fmt/format.h>
#include <algorithm>

#include <lanewise/render/findings.hpp>
#include <lanewise/render/table.hpp>

namespace lw::render {
namespace {

std::string verdict(const formats::KernelReport& report, bool colour) {
  const auto errors = std::ranges::count(report.findings, formats::Severity::error,
                                         [](const formats::Finding& one) { return severity_of(one.kind); });
  if (errors > 0) {
    return paint(fmt::format("{} error{}", errors, errors == 1 ? "" : "s"), Tone::bad, colour) +
           (report.judged ? "" : ", and results not judged");
  }
  if (report.judged) return paint("no errors found", Tone::good, colour);
  return paint("results not judged", Tone::warning, colour) +
         (report.limit.empty() ? "; the other checks found nothing" : ", because of a limit of lanewise");
}

}  // namespace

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
  text += fmt::format("{}: {}", report.kernel, verdict(report, colour));
  text += report.caveats.empty() ? "\n" : fmt::format(" ({})\n", fmt::join(report.caveats, "; "));
  if (!report.limit.empty()) text += fmt::format("  {}\n", report.limit);
  for (const std::string& sentence : report.covered) text += fmt::format("  {}\n", sentence);
  return text;
}

}  // namespace lw::render
