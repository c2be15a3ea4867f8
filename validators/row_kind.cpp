#include <lanewise/validators/row_kind.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <map>
#include <tuple>

namespace lw::validators {

RowKind row_kind(const Form& form) { return {reference::inputs_of(form), form.d, is_sparse(form)}; }

std::string name(const RowKind& row) {
  return fmt::format("{}{} to {}", row.sparse ? "sparse " : "", name(row.inputs), name(row.result));
}

std::vector<RowKind> rows_of(std::span<const Form> forms) {
  std::vector<RowKind> rows;
  for (const Form& form : forms) {
    if (is_multiply(form) && std::ranges::count(rows, row_kind(form)) == 0) rows.push_back(row_kind(form));
  }
  std::ranges::sort(rows, {}, [](const RowKind& row) { return std::tuple(row.sparse, row.inputs, -bits(row.result)); });
  return rows;
}

Models with_rows(Models models, const formats::FittedRows& rows) {
  std::map<std::string, reference::Numerics> fitted;
  for (const auto& [row, parameters] : rows) {
    for (const auto& [parameter, value] : parameters) reference::set_parameter(fitted[row], parameter, value);
  }
  return [models = std::move(models), fitted](const Form& form) {
    reference::Model model = models(form);
    const auto found = is_multiply(form) ? fitted.find(name(row_kind(form))) : fitted.end();
    if (found == fitted.end()) return model;
    model.numerics = reference::with_form_rounding(found->second, form);
    return model;
  };
}

}  // namespace lw::validators
