#include <lanewise/render/layout_finding.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <lanewise/render/layout_document.hpp>

namespace lw::render {
namespace {

LayoutAnswer found_answer(const LayoutQuery& query, const LayoutFinding& finding) {
  return finding.layouts ? answer(query, *finding.layouts) : LayoutAnswer{.query = query};
}

}  // namespace

Document to_document(const LayoutQuery& query, const LayoutFinding& finding, bool interactive) {
  Document document = to_document(found_answer(query, finding), interactive);
  document.facts.emplace_back("source", fmt::format("found by {} trials on {}", finding.trials, finding.machine.gpu));
  if (!finding.anchors.empty()) document.sections.push_back({.title = "Anchors", .notes = finding.anchors});
  Section& section = document.sections.emplace_back(Section{.title = "Verdict", .notes = finding.differences});
  section.notes.push_back(fmt::format("What was found {}.", verdict(finding)));
  return document;
}

formats::Json to_json(const LayoutQuery& query, const LayoutFinding& finding) {
  formats::Json json = formats::make_result("layout", finding.source, finding.machine);
  json["agrees"] = finding.differences.empty();
  json["up_to_relabelling"] = finding.up_to_relabelling;
  json["anchors"] = finding.anchors;
  json["differences"] = finding.differences;
  json["trials"] = finding.trials;
  formats::Json maps = to_json(found_answer(query, finding));
  for (const auto& [key, value] : maps.items()) {
    if (!json.contains(key)) json[key] = std::move(value);
  }
  return json;
}

std::string to_csv(const LayoutQuery& query, const LayoutFinding& finding) {
  return to_csv(found_answer(query, finding));
}

}  // namespace lw::render
