#include <fmt/core.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include <lanewise/render/findings.hpp>
#include <lanewise/render/table.hpp>
#include <lanewise/validators/kernel_check/check.hpp>

namespace lw::validators {

formats::Json to_json(const KernelReport& report) {
  formats::Json json = formats::make_result("check", formats::Source::model);
  json["kernel"] = report.kernel;
  json["arch"] = fmt::format("sm_{}", report.arch.sm);
  json["findings"] = formats::to_json(report.findings);
  json["covered"] = report.covered;
  json["wrong_values"] = report.wrong_values;
  json["finished"] = report.finished;
  json["output"] = report.output;
  json["dumps"] = formats::Json::array();
  for (const emulator::Dump& dump : report.dumps) {
    formats::Json& entry = json["dumps"].emplace_back();
    entry["title"] = dump.title;
    entry["columns"] = dump.columns;
    entry["rows"] = dump.rows;
  }
  return json;
}

std::string to_text(const KernelReport& report, bool colour) {
  std::string text = report.output;
  if (!text.empty()) text += text.ends_with('\n') ? "\n" : "\n\n";
  for (const emulator::Dump& dump : report.dumps) {
    std::vector<render::Column> columns;
    for (const std::string& title : dump.columns) columns.push_back({title});
    render::Table table(columns);
    for (const auto& row : dump.rows) table.add(row);
    text += fmt::format("{}\n{}\n", paint(dump.title, render::Tone::strong, colour), table.text());
  }
  text += render::findings_text(report.findings, colour);
  const auto errors = std::ranges::count(report.findings, formats::Severity::error,
                                         [](const formats::Finding& one) { return severity_of(one.kind); });
  text += fmt::format(
      "{}: {}\n", report.kernel,
      errors == 0 ? paint("no errors found", render::Tone::good, colour)
                  : paint(fmt::format("{} error{}", errors, errors == 1 ? "" : "s"), render::Tone::bad, colour));
  for (const std::string& sentence : report.covered) text += fmt::format("  {}\n", sentence);
  return text;
}

}  // namespace lw::validators
