#include <lanewise/render/layout_query.hpp>

#include <fmt/compile.h>
#include <fmt/format.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/render/form_list.hpp>
#include <lanewise/render/form_summary.hpp>
#include <lanewise/render/index_arithmetic.hpp>

namespace lw::render {
namespace {

using formats::Json;
using reference::operands_of;

void require_below(std::optional<int> value, int limit, const char* what) {
  if (!value || (*value >= 0 && *value < limit)) return;
  throw BadInput(fmt::format("this form has no {} {}; give {}.", what, *value, range_label(0, limit)));
}

void require_operand(const Form& form, Operand operand) {
  if (has_operand(form, operand)) return;
  if (form.family == Family::wgmma && operand == Operand::b) {
    throw BadInput(
        "wgmma's B lives in shared memory, so no lane holds it. To draw it, run\n  lanewise descriptor --form " +
        spelling(form));
  }
  std::vector<std::string> names;
  for (const Operand other : operands_of(form)) names.emplace_back(name(other));
  if (names.empty()) throw BadInput("this form holds no matrix in registers; leave out --operand.");
  throw BadInput(fmt::format("this form has no operand {}; it has {}.", name(operand), fmt::join(names, ", ")));
}

std::vector<Operand> chosen_operands(const LayoutQuery& query) {
  std::vector<Operand> operands = query.operand ? std::vector{*query.operand} : operands_of(query.form);
  if (!query.element) return operands;
  const Coord at = *query.element;
  std::string shapes;
  std::erase_if(operands, [&](Operand operand) {
    const Geometry g = geometry(query.form, operand);
    shapes += fmt::format("; {} is {}x{}", title(operand), g.rows, g.cols);
    return at.row < 0 || at.row >= g.rows || at.col < 0 || at.col >= g.cols;
  });
  if (operands.empty()) throw BadInput(fmt::format("there is no element {},{}{}.", at.row, at.col, shapes));
  return operands;
}

template <class Keep>
std::vector<Holding> holdings(const LayoutQuery& query, const Layout& layout, Keep keep) {
  std::vector<Holding> kept;
  layout.each([&](Place place, Coord at) {
    if (query.matrix.value_or(at.matrix) == at.matrix && keep(place, at)) kept.push_back({place, at});
  });
  return kept;
}

std::vector<OperandMap> inputs_of(const LayoutQuery& query, const FormLayouts& layouts) {
  std::vector<OperandMap> inputs;
  for (const Operand input : operands_of(query.form)) {
    if (input == Operand::d) continue;
    const auto feeds = [&](Place, Coord at) {
      return shared_with_d(input, {at.row, at.col}) == shared_with_d(input, *query.element);
    };
    inputs.push_back({input, layouts[input], holdings(query, layouts[input], feeds)});
  }
  return inputs;
}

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

Coord shared_with_d(Operand input, Coord at) {
  if (is_one_of(input, Operand::a, Operand::metadata, Operand::scale_a)) at.col = 0;
  if (is_one_of(input, Operand::b, Operand::scale_b)) at.row = 0;
  return at;
}

LayoutAnswer answer(const LayoutQuery& query) {
  require_below(query.immediates.selector, selector_count(query.form), "sparsity selector");
  if (!takes(query.form, query.immediates)) {
    throw BadInput(
        "scale selectors are BYTE,THREAD of a block-scaled form: the byte is a multiple of its scale_vec "
        "below 4, and the thread is 0-1 for A and 0-3 for B.");
  }
  return answer(query, layouts_of(query.form, query.immediates));
}

LayoutAnswer answer(const LayoutQuery& query, const FormLayouts& layouts) {
  const Form& form = query.form;
  require_below(query.lane, lanes(form), "lane");
  require_below(query.matrix, matrices(form), "matrix");
  if (query.operand) require_operand(form, *query.operand);

  LayoutAnswer result{.query = query};
  for (const Operand operand : chosen_operands(query)) {
    const auto is_asked = [&](Place place, Coord at) {
      return query.lane.value_or(place.lane) == place.lane &&
             (!query.element || *query.element == Coord{at.row, at.col});
    };
    result.operands.push_back({operand, layouts[operand], holdings(query, layouts[operand], is_asked)});
    if (operand == Operand::d && query.element && is_multiply(form)) result.inputs = inputs_of(query, layouts);
  }
  if (is_one_of(form.family, Family::ldmatrix, Family::stmatrix)) {
    result.addresses = holdings(query, {.lane = address_lanes(form)}, [&](Place place, Coord at) {
      return query.lane.value_or(place.lane) == place.lane && query.element.value_or(at).row == at.row;
    });
  }
  return result;
}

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
