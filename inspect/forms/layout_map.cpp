#include <lanewise/inspect/forms/layout_map.hpp>

#include <fmt/compile.h>
#include <algorithm>

#include <lanewise/inspect/forms/summary.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>

namespace lw::inspect {
namespace {

/// The elements that one cell of a map stands for: neighbours in the matrix that are neighbours in a register too.
struct Span {
  int rows = 1;
  int cols = 1;
  [[nodiscard]] int slots() const { return rows * cols; }
};

Span cell_span(const Geometry& geometry, const Layout& layout) {
  Span span;
  // Each element of D has inputs of its own, so it keeps a cell of its own.
  if (geometry.role == Role::accumulator) return span;
  for (int bit = 0; bit < layout.slot.bits; ++bit) {
    if (span.rows == 1 && layout.slot.basis[bit] == col(span.cols)) {
      span.cols *= 2;
    } else if (span.cols == 1 && layout.slot.basis[bit] == row(span.rows)) {
      span.rows *= 2;
    } else {
      break;
    }
  }
  return span;
}

output::Colour lane_colour(int lane) { return output::palette(lane / 4, lane % 4); }

std::string element_name(const Form& form, Operand operand, Coord at, Span span = {}) {
  return fmt::format(FMT_COMPILE("{}[{}][{}]{}"), reference::title(operand), output::range_label(at.row, span.rows),
                     output::range_label(at.col, span.cols),
                     matrices(form) > 1 ? fmt::format(" of matrix {}", at.matrix) : "");
}

std::string feeder_group(Operand input, Coord at) {
  const Coord shared = reference::shared_with_d(input, at);
  return fmt::format(FMT_COMPILE("{}-{}-{}-{}"), name(input), shared.matrix, shared.row, shared.col);
}

output::Cell make_cell(const Form& form, const reference::OperandMap& map, reference::Holding holding, Span span,
                       bool interactive) {
  const auto [place, at] = holding;
  const std::string slots = output::range_label(place.slot, span.slots());
  output::Cell cell{fmt::format(FMT_COMPILE("T{}:r{}"), place.lane, place.reg), lane_colour(place.lane)};
  if (span.slots() < map.layout.slot.size) cell.label += '.' + slots;
  if (!interactive) return cell;
  cell.detail = fmt::format(FMT_COMPILE("{}: lane {}, register {}, slot {}"), element_name(form, map.operand, at, span),
                            place.lane, place.reg, slots);
  cell.lights = fmt::format(FMT_COMPILE("lane-{}"), place.lane);
  cell.groups = cell.lights + ' ' + feeder_group(map.operand, at);
  if (map.operand != Operand::d || !is_multiply(form)) return cell;
  cell.lights.clear();
  for (int i = 0; i < operand_count; ++i) {
    const auto input = static_cast<Operand>(i);
    if (has_operand(form, input)) cell.lights += feeder_group(input, at) + ' ';
  }
  return cell;
}

/// Where there are several matrices, they lie one below another.
output::Grid operand_grid(const Form& form, const reference::OperandMap& map, bool interactive) {
  const Geometry g = geometry(form, map.operand);
  const Span span = cell_span(g, map.layout);
  std::vector<std::string> rows;
  for (int which = 0; which < g.matrices; ++which) {
    for (const std::string& label : output::range_labels(g.rows, span.rows)) {
      rows.push_back(g.matrices > 1 ? fmt::format("{}: {}", which, label) : label);
    }
  }
  output::Grid grid = output::make_grid(g.matrices > 1 ? "matrix: row" : "row", std::move(rows),
                                        output::range_labels(g.cols, span.cols));
  for (const reference::Holding& holding : map.holdings) {
    if (holding.place.slot % span.slots() != 0) continue;
    const Coord at = holding.at;
    grid.at((at.matrix * g.rows + at.row) / span.rows, at.col / span.cols) =
        make_cell(form, map, holding, span, interactive);
  }
  return grid;
}

void add_rows(output::Table& table, const Form& form, const reference::OperandMap& map, Span span) {
  const int width = geometry(form, map.operand).bits;
  for (const auto& [place, at] : map.holdings) {
    if (place.slot % span.slots() != 0) continue;
    table.add({element_name(form, map.operand, at, span), std::to_string(place.lane), std::to_string(place.reg),
               output::range_label(place.slot, span.slots()),
               output::range_label(place.slot * width, span.slots() * width)});
  }
}

output::Table holdings_table() {
  return output::Table({{"element"},
                        {"lane", output::Align::right},
                        {"register", output::Align::right},
                        {"slot", output::Align::right},
                        {"bits", output::Align::right}});
}

std::vector<std::string> operand_notes(const Form& form, Operand operand) {
  const int chunk = sparse_chunk(form);
  if (operand == Operand::a && is_sparse(form)) {
    return {fmt::format("Columns are stored ones: each {} come from a chunk of {} dense columns.", chunk / 2, chunk)};
  }
  if (operand == Operand::metadata) {
    return {fmt::format("Column j says which of A's dense columns {0}j to {0}j+{1} are stored.", chunk, chunk - 1)};
  }
  if (is_one_of(operand, Operand::scale_a, Operand::scale_b)) {
    return {fmt::format("Each factor scales {} elements along k.", form.shape.k / scales_per_row(form))};
  }
  if (form.family == Family::movmatrix) return {"Rows and columns are those of the source."};
  if (is_matrix_move(form)) return {"Rows and columns are those of shared memory."};
  const Type type = element_type(form, operand);
  if (!is_fp6_or_fp4(type) || container_bits(form) == bits(type)) return {};
  return {
      fmt::format("The value is bits {} of its byte.", output::range_label(container_shift(form, type), bits(type)))};
}

output::Section operand_section(const reference::LayoutQuery& query, const reference::OperandMap& map,
                                bool interactive) {
  output::Section section{.title = reference::title(map.operand), .notes = operand_notes(query.form, map.operand)};
  if (!query.is_narrowed()) {
    section.grid = operand_grid(query.form, map, interactive);
  } else if (map.holdings.empty()) {
    section.notes.push_back(fmt::format("Lane {} holds none of this.", query.lane.value_or(0)));
  } else {
    add_rows(section.table.emplace(holdings_table()), query.form, map, {});
  }
  section.code = declarations(index_arithmetic(map.layout));
  return section;
}

output::Section inputs_section(const reference::LayoutAnswer& answer) {
  const Form& form = answer.query.form;
  const Coord at = *answer.query.element;
  output::Section section{.title = fmt::format("What feeds D[{}][{}]", at.row, at.col), .table = holdings_table()};
  for (const reference::OperandMap& map : answer.inputs) {
    add_rows(*section.table, form, map, cell_span(geometry(form, map.operand), map.layout));
  }
  if (reads_b_from_shared(form)) section.notes = {fmt::format("Column {} of B, from shared memory, and:", at.col)};
  return section;
}

output::Section addresses_section(const reference::LayoutAnswer& answer) {
  const Form& form = answer.query.form;
  const Axis lanes = address_lanes(form);
  output::Section section{.title = "Addresses",
                          .notes = {"Each of these lanes supplies the address of one 16-byte row."}};
  if (lanes.size < warp_lanes) section.notes.push_back(fmt::format("Lanes from {} on supply none.", lanes.size));
  section.grid = output::make_grid("matrix \\ row", output::range_labels(form.count),
                                   output::range_labels(lanes.size / form.count));
  for (const auto& [place, at] : answer.addresses) {
    section.grid->at(at.matrix, at.row) = {
        fmt::format("T{}", place.lane), lane_colour(place.lane),
        fmt::format("lane {} supplies the address of row {} of matrix {}", place.lane, at.row, at.matrix)};
  }
  std::vector<Formula> formulas = index_arithmetic({.lane = lanes});
  std::erase_if(formulas, [](const Formula& formula) { return formula.name == "col"; });
  section.code = declarations(formulas);
  return section;
}

}  // namespace

output::Document to_document(const reference::LayoutAnswer& answer, bool interactive) {
  const reference::LayoutQuery& query = answer.query;
  output::Document document{spelling(query.form), summary(query.form)};
  if (!answer.operands.empty() && !query.is_narrowed()) {
    document.facts.emplace_back("key", "T5:r3 is lane 5, register 3; a .1 after it is slot 1, from the low bits.");
  }
  const auto find = [&](Operand operand) {
    return std::ranges::find(answer.operands, operand, &reference::OperandMap::operand);
  };
  const auto c = find(Operand::c);
  const auto d = find(Operand::d);
  const bool alike = c != answer.operands.end() && d != answer.operands.end() && c->layout == d->layout;
  for (const reference::OperandMap& map : answer.operands) {
    if (alike && map.operand == Operand::c) continue;
    output::Section& section = document.sections.emplace_back(operand_section(query, map, interactive));
    if (alike && map.operand == Operand::d) section.title = "C and D";
  }
  if (!answer.inputs.empty()) document.sections.push_back(inputs_section(answer));
  if (is_one_of(query.form.family, Family::ldmatrix, Family::stmatrix)) {
    document.sections.push_back(addresses_section(answer));
  }
  return document;
}

}  // namespace lw::inspect
