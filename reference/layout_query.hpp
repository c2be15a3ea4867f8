// Who holds which element of a form's operands.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/fragments/layouts.cuh>
#include <lanewise/ptx_atoms/registers.cuh>

namespace lw::reference {

struct LayoutQuery {
  Form form;
  Immediates immediates;
  std::optional<Operand> operand;
  std::optional<int> lane;
  std::optional<Coord> element;  ///< In every matrix, where there are several.
  std::optional<int> matrix;

  [[nodiscard]] bool is_narrowed() const { return lane || element || matrix; }
};

struct Holding {
  Place place;
  Coord at;
};

struct OperandMap {
  Operand operand;
  Layout layout;
  std::vector<Holding> holdings;
};

struct LayoutAnswer {
  LayoutQuery query;
  std::vector<OperandMap> operands;
  std::vector<OperandMap> inputs;  ///< What feeds the element of D that was asked for.
  std::vector<Holding> addresses;  ///< ldmatrix and stmatrix: the rows whose addresses the lanes supply.
};

/// Throws BadInput if the form has no such operand, lane, element or selector.
LayoutAnswer answer(const LayoutQuery& query);
/// The same for other layouts than the model's, such as those found on a GPU.
LayoutAnswer answer(const LayoutQuery& query, const FormLayouts& layouts);

/// The part of an element of D's coordinate that it shares with the elements of `input` that feed it.
Coord shared_with_d(Operand input, Coord at);

/// "A", "D", "metadata", "scale A".
std::string title(Operand operand);

/// Reads "a", "meta", "scale_b" and so on.
Operand parse_operand(std::string_view text);

/// Those that `form` can hold in registers.
std::vector<Operand> operands_of(const Form& form);

}  // namespace lw::reference
