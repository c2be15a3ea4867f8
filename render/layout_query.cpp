#include <lanewise/render/layout_query.hpp>

#include <fmt/compile.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <utility>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/render/form_list.hpp>
#include <lanewise/render/form_summary.hpp>
#include <lanewise/render/index_arithmetic.hpp>

namespace lw::render {
namespace {

using formats::Json;

bool names_matrix(const Form& form) { return matrices(form) > 1 || is_matrix_move(form); }

/// Appends a member of the top-level object, with a line for each element. As a tree of JSON values, the widest
/// maps' 40,000 entries would take several times as long.
void append_maps(fmt::memory_buffer& text, const char* key, const Form& form, const std::vector<OperandMap>& maps) {
  const fmt::appender out(text);
  fmt::format_to(out, ",\n  \"{}\": {{", key);
  for (const OperandMap& map : maps) {
    fmt::format_to(out, "{}\n    \"{}\": [", &map == maps.data() ? "" : ",", name(map.operand));
    std::string_view separator;
    for (const auto& [place, at] : map.holdings) {
      fmt::format_to(out,
                     FMT_COMPILE("{}\n      {{\"lane\": {}, \"register\": {}, \"slot\": {}, \"row\": {}, \"col\": {}"),
                     std::exchange(separator, ","), place.lane, place.reg, place.slot, at.row, at.col);
      if (names_matrix(form)) fmt::format_to(out, ", \"matrix\": {}", at.matrix);
      text.push_back('}');
    }
    fmt::format_to(out, "\n    ]");
  }
  fmt::format_to(out, "\n  }}");
}

Json geometry_json(const Form& form, const OperandMap& map) {
  const Geometry g = geometry(form, map.operand);
  Json json{{"type", name(element_type(form, map.operand))},
            {"rows", g.rows},
            {"cols", g.cols},
            {"matrices", g.matrices},
            {"lanes", lanes(form)},
            {"registers", registers(g)},
            {"slot_bits", g.bits}};
  for (const auto& [name, expression] : index_arithmetic(map.layout)) json["arithmetic"][name] = expression;
  return json;
}

}  // namespace

std::string to_json_text(const LayoutAnswer& answer) {
  const Form& form = answer.query.form;
  Json json = formats::make_result("layout", formats::Source::model);
  json["form"] = spelling(form);
  json["targets"] = target_names(form);
  for (const auto& [name, value] : summary(form)) json["summary"][name] = value;
  if (is_sparse(form)) json["selector"] = answer.query.immediates.selector;
  json["geometry"] = Json::object();
  for (const OperandMap& map : answer.operands) json["geometry"][name(map.operand)] = geometry_json(form, map);
  for (const auto& [place, at] : answer.addresses) {
    json["addresses"].push_back({{"lane", place.lane}, {"matrix", at.matrix}, {"row", at.row}});
  }
  const std::string head = formats::to_text(json);
  fmt::memory_buffer text;
  text.append(std::string_view(head).substr(0, head.rfind("\n}")));
  if (!answer.inputs.empty()) append_maps(text, "inputs", form, answer.inputs);
  append_maps(text, "operands", form, answer.operands);
  text.append(std::string_view("\n}\n"));
  return fmt::to_string(text);
}

Json to_json(const LayoutAnswer& answer) { return Json::parse(to_json_text(answer)); }

std::string to_csv(const LayoutAnswer& answer) {
  const bool several = names_matrix(answer.query.form);
  std::string csv = several ? "operand,lane,register,slot,row,col,matrix\n" : "operand,lane,register,slot,row,col\n";
  for (const OperandMap& map : answer.operands) {
    for (const auto& [place, at] : map.holdings) {
      csv += fmt::format("{},{},{},{},{},{}", name(map.operand), place.lane, place.reg, place.slot, at.row, at.col);
      csv += several ? fmt::format(",{}\n", at.matrix) : "\n";
    }
  }
  return csv;
}

}  // namespace lw::render
