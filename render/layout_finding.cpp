#include <lanewise/render/layout_finding.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include <lanewise/render/form_summary.hpp>
#include <lanewise/render/layout_document.hpp>

namespace lw::render {
namespace {

std::string offset_text(Coord offset) {
  std::vector<std::string> parts;
  if (offset.row != 0) parts.push_back(fmt::format("row {}", offset.row));
  if (offset.col != 0) parts.push_back(fmt::format("column {}", offset.col));
  if (offset.matrix != 0) parts.push_back(fmt::format("matrix {}", offset.matrix));
  return parts.empty() ? "nothing" : fmt::format("{}", fmt::join(parts, " and "));
}

struct IndexBit {
  std::string name;
  Coord model;
  Coord found;
};

LayoutAnswer found_answer(const LayoutQuery& query, const LayoutFinding& finding) {
  return finding.layouts ? answer(query, *finding.layouts) : LayoutAnswer{.query = query};
}

}  // namespace

std::vector<std::string> layout_differences(Operand operand, const Layout& model, const Layout& found) {
  std::vector<std::string> lines;
  std::vector<IndexBit> wrong;
  for (const auto& [name, axis] :
       {std::pair{"lane", &Layout::lane}, {"register", &Layout::reg}, {"slot", &Layout::slot}}) {
    const Axis& ours = model.*axis;
    const Axis& theirs = found.*axis;
    for (int bit = 0; bit < Axis::most_bits; ++bit) {
      if (ours.basis[bit] == theirs.basis[bit]) continue;
      wrong.push_back({fmt::format("{} bit {}", name, bit), ours.basis[bit], theirs.basis[bit]});
    }
    if (ours.selected == theirs.selected) continue;
    lines.push_back(fmt::format("{0}: it starts in {1} {2}, but in the model in {1} {3}.", title(operand), name,
                                theirs.selected, ours.selected));
  }
  for (auto bit = wrong.begin(); bit != wrong.end(); ++bit) {
    const auto partner = std::find_if(bit + 1, wrong.end(), [&](const IndexBit& other) {
      return other.model == bit->found && other.found == bit->model;
    });
    const std::string swap =
        partner == wrong.end() ? "" : fmt::format("{} and {} are swapped: ", bit->name, partner->name);
    lines.push_back(fmt::format("{}: {}{} adds {}, but in the model {}.", title(operand), swap, bit->name,
                                offset_text(bit->found), offset_text(bit->model)));
    if (partner != wrong.end()) wrong.erase(partner);
  }
  return lines;
}

std::string verdict(const LayoutFinding& finding) {
  if (!finding.differences.empty()) return "differs from the model";
  return finding.up_to_relabelling ? "agrees with the model, up to relabelling" : "agrees with the model";
}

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
