#include <lanewise/formats/layout_finding.hpp>

#include <fmt/format.h>
#include <algorithm>

#include <lanewise/reference/operands.hpp>

namespace lw::formats {
namespace {

using reference::title;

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

}  // namespace lw::formats
