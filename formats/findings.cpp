#include <lanewise/formats/findings.hpp>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::formats {

std::string_view name(FindingKind kind) {
  constexpr std::array names{"dtype-mismatch", "lane-mapping",  "out-of-bounds",    "misaligned",   "uninitialized",
                             "missing-wait",   "race",          "divergence",       "illegal-form", "wrong-result",
                             "bank-conflict",  "emulated-form", "uncleared-output", "rounding"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view name(Severity severity) {
  constexpr std::array names{"error", "warning", "note"};
  return names.at(static_cast<std::size_t>(severity));
}

Severity severity_of(FindingKind kind) {
  if (kind == FindingKind::rounding) return Severity::note;
  return is_one_of(kind, FindingKind::bank_conflict, FindingKind::emulated_form, FindingKind::uncleared_output)
             ? Severity::warning
             : Severity::error;
}

bool has_errors(std::span<const Finding> findings) {
  return std::ranges::any_of(findings, [](const Finding& one) { return severity_of(one.kind) == Severity::error; });
}

Json to_json(std::span<const Finding> findings) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json list = Json::array();
  for (const Finding& finding : findings) {
    Json& entry = list.emplace_back();
    entry["kind"] = name(finding.kind);
    entry["severity"] = name(severity_of(finding.kind));
    entry["operand"] = or_null(finding.operand);
    entry["file"] = or_null(finding.file);
    entry["line"] = finding.line > 0 ? Json(finding.line) : Json();
    entry["related_lines"] = finding.related_lines;
    entry["message"] = finding.message;
    const Comparison& comparison = finding.comparison;
    if (comparison.got.empty()) continue;
    Json& drawn = entry["comparison"];
    drawn["title"] = comparison.title;
    drawn["rows"] = comparison.row_names;
    drawn["columns"] = comparison.column_names;
    drawn["got"] = comparison.got;
    drawn["expected"] = comparison.expected;
  }
  return list;
}

}  // namespace lw::formats
