#include <lanewise/reference/layout_query.hpp>

#include <fmt/core.h>
#include <fmt/format.h>
#include <algorithm>
#include <string>

#include <lanewise/ptx_atoms/alternatives.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/spelling.cuh>
#include <lanewise/support/words.hpp>

namespace lw::reference {

std::string title(Operand operand) {
  return lw::detail::pick(operand, "A", "B", "C", "D", "metadata", "scale A", "scale B");
}

Operand parse_operand(std::string_view text) {
  const std::string lower = support::lower_case(text);
  std::vector<std::string_view> names;
  for (int i = 0; i < operand_count; ++i) {
    if (names.emplace_back(name(static_cast<Operand>(i))) == lower) return static_cast<Operand>(i);
  }
  throw BadInput(fmt::format("'{}' is not an operand; give {}.", text, alternatives(names)));
}

std::vector<Operand> operands_of(const Form& form) {
  std::vector<Operand> operands;
  for (int i = 0; i < operand_count; ++i) {
    if (has_operand(form, static_cast<Operand>(i))) operands.push_back(static_cast<Operand>(i));
  }
  return operands;
}

namespace {

void require_below(std::optional<int> value, int limit, const char* what) {
  if (!value || (*value >= 0 && *value < limit)) return;
  throw BadInput(
      fmt::format("this form has no {} {}; give 0{}.", what, *value, limit == 1 ? "" : fmt::format("-{}", limit - 1)));
}

void require_operand(const Form& form, Operand operand) {
  if (has_operand(form, operand)) return;
  if (reads_b_from_shared(form) && operand == Operand::b) {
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
        fmt::format("scale selectors are BYTE,THREAD of a block-scaled form: the byte is a multiple of its scale_vec "
                    "below {}, and the thread is 0-{} for A and 0-{} for B.",
                    ScaleSelector::bytes, ScaleSelector::a_threads - 1, ScaleSelector::b_threads - 1));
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

}  // namespace lw::reference
