#include <lanewise/reference/operands.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cctype>

#include <lanewise/ptx_atoms/alternatives.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/spelling.cuh>

namespace lw::reference {

std::string title(Operand operand) {
  return lw::detail::pick(operand, "A", "B", "C", "D", "metadata", "scale A", "scale B");
}

Operand parse_operand(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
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

}  // namespace lw::reference
