#include <lanewise/inspect/maps/pages.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/inspect/forms/list.hpp>
#include <lanewise/inspect/forms/notation.hpp>
#include <lanewise/inspect/forms/summary.hpp>
#include <lanewise/inspect/forms/tcgen05_layout.hpp>
#include <lanewise/output/plotting.hpp>
#include <lanewise/ptx_atoms/tcgen05/catalogue.hpp>

namespace lw::inspect {
namespace {

using support::Json;

Json bases_json(const Layout& layout) {
  const auto axis_json = [](const Axis& axis) {
    Json bases = Json::array();
    for (int bit = 0; bit < axis.bits; ++bit)
      bases.push_back({axis.basis[bit].row, axis.basis[bit].col, axis.basis[bit].matrix});
    return bases;
  };
  return {{"lane", axis_json(layout.lane)}, {"register", axis_json(layout.reg)}, {"slot", axis_json(layout.slot)}};
}

Json facts_json(const output::Facts& facts) {
  Json json = Json::object();
  for (const auto& [key, value] : facts) json[key] = value;
  return json;
}

Json stage_json(const FilledTile& stage) {
  Json copies = Json::array();
  for (const Coord at : stage.copies())
    copies.push_back({stage.tile.offset(at), stage.tile.unswizzled_offset(at), stage.copier(at)});
  return {{"by_rows", stage.tile.order == Order::row},
          {"line_elements", stage.tile.line_elements()},
          {"bits", bits(stage.tile.type)},
          {"copy_bytes", stage.copy_bytes},
          {"by_tma", stage.box_lines != 0},
          {"arrangement", stage.arrangement()},
          {"copies", copies}};
}

Json block_operand_json(const BlockMap& map, Operand operand) {
  const Form& form = map.warps.form();
  const auto [rows, cols] = map.warps.extent(operand);
  const MatrixSize size = map.warps.fragment_size(operand);
  Json json{{"rows", rows}, {"cols", cols}, {"fragment_rows", size.rows}, {"fragment_cols", size.cols}};
  if (has_operand(form, operand)) json["bases"] = bases_json(layout_of(form, operand));
  if (operand != Operand::d) json["stage"] = stage_json(map.stage(operand));
  for (int row = 0; row < rows; row += size.rows) {
    for (int col = 0; col < cols; col += size.cols) {
      const BlockFragment fragment = map.warps.fragment_at(operand, {row, col});
      Json& entry =
          json["fragments"].emplace_back(Json{{"warps", fragment.warps}, {"register", fragment.first_register}});
      if (operand == Operand::d) continue;
      const FragmentRead read = fragment_read(map, operand, fragment.origin);
      entry.update({{"read", read.instruction}, {"matrices", read.matrices}, {"descriptor", read.descriptor}});
    }
  }
  return json;
}

/// Thousands of forms share a few hundred layouts and pictures, so they refer to them by number.
class AtlasTables {
 public:
  int layout_number(const OperandLayout& operand, int matrices) {
    const auto found = std::ranges::find_if(known_, [&](const OperandLayout& other) {
      return other.layout == operand.layout && (other.operand == Operand::b) == (operand.operand == Operand::b);
    });
    if (found != known_.end()) return static_cast<int>(found - known_.begin());
    known_.push_back(operand);
    layouts.push_back({{"rows", operand.rows},
                       {"cols", operand.cols},
                       {"matrices", matrices},
                       {"bases", bases_json(operand.layout)},
                       {"arithmetic", declarations(index_arithmetic(operand.layout))},
                       {"cute", exported(operand, Notation::cute).text},
                       {"triton", exported(operand, Notation::triton).text}});
    return static_cast<int>(known_.size()) - 1;
  }

  int picture_number(const std::vector<output::Section>& sections) {
    Json parts;
    for (const output::Section& section : sections)
      parts.push_back(
          {{"title", section.title}, {"notes", section.notes}, {"svg", output::interactive_svg(*section.grid)}});
    const auto number = std::ranges::find(pictures, parts) - pictures.begin();
    if (number == std::ssize(pictures)) pictures.push_back(parts);
    return static_cast<int>(number);
  }

  Json layouts = Json::array();
  Json::array_t pictures;

 private:
  std::vector<OperandLayout> known_;
};

std::string evidence_text(const validators::VerifiedForms& verified, const std::string& form) {
  std::set<std::string> gpus;
  for (auto [entry, end] = verified.equal_range(form); entry != end; ++entry) gpus.insert(entry->second.gpu);
  return gpus.empty() ? "modelled" : fmt::format("verified on {}", fmt::join(gpus, " and "));
}

Json atlas_entry(const Form& form, AtlasTables& tables) {
  std::set<std::string> types{name(form.a), name(form.b), name(form.d)};
  types.erase("");
  Json entry{{"form", spelling(form)},
             {"family", name(form.family)},
             {"types", types},
             {"targets", target_names(form)},
             {"summary", facts_json(summary(form))}};
  if (is_multiply(form)) entry["shape"] = {form.shape.m, form.shape.n, form.shape.k};
  for (const Operand operand : reference::operands_of(form)) {
    entry["layouts"][name(operand)] =
        tables.layout_number(operand_layout(form, operand, layout_of(form, operand)), geometry(form, operand).matrices);
  }
  if (traits(form).purpose == Purpose::copy) entry["picture"] = tables.picture_number(copy_sections(form));
  return entry;
}

Json atlas_entry(const tcgen05::Form& form, AtlasTables& tables) {
  const std::string opcode = name(form.op);
  Json entry{{"form", full_name(form)},
             {"family", opcode.starts_with("tcgen05") ? opcode : opcode.substr(0, opcode.rfind('.'))},
             {"types", Json::array()},
             {"targets", tcgen05::target_names(form)}};
  if (form.op == tcgen05::Op::mma) {
    entry["summary"] = {{"does", "multiplies into tensor memory. Its instruction descriptor gives its shape and types"},
                        {"maps", "they depend on the shape: try `lanewise layout tcgen05.mma.m128n64k16.bf16`"}};
    return entry;
  }
  const TensorQuery query{.form = form};
  entry["summary"] = facts_json(tcgen05_facts(query));
  if (moves_registers(form)) entry["layouts"]["d"] = tables.layout_number(register_layout(form), 1);
  if (form.op == tcgen05::Op::cp) entry["picture"] = tables.picture_number(to_document(answer(query), true).sections);
  return entry;
}

}  // namespace

std::string block_page(const BlockMap& map) {
  const BlockElement first = map.followed().value_or(BlockElement{map.operand.value_or(Operand::a), {}});
  Json data{{"facts", facts_json(map.facts)},
            {"warps", map.warps.warps()},
            {"start", {name(first.operand), first.at.row, first.at.col}}};
  for (const Operand operand : {Operand::a, Operand::b, Operand::d})
    data[name(operand)] = block_operand_json(map, operand);
  return output::scripted_page(map.title, "block", data);
}

Json atlas() {
  const validators::VerifiedForms verified = validators::verified_forms();
  AtlasTables tables;
  Json forms;
  for (const Form& form : catalogue()) forms.push_back(atlas_entry(form, tables));
  for (const tcgen05::Form& form : tcgen05::catalogue()) forms.push_back(atlas_entry(form, tables));
  for (Json& entry : forms) entry["evidence"] = evidence_text(verified, entry["form"]);
  Json json = output::make_result("atlas", output::Source::model);
  json["forms"] = std::move(forms);
  json["layouts"] = std::move(tables.layouts);
  json["pictures"] = std::move(tables.pictures);
  return json;
}

std::string atlas_page(const Json& atlas) { return output::scripted_page("lanewise atlas", "atlas", atlas); }

}  // namespace lw::inspect
