#include <lanewise/render/asm_operands.hpp>

#include <fmt/format.h>
#include <string_view>

#include <lanewise/formats/text.hpp>

namespace lw::render::detail {
namespace {

/// Joins words with `space`, or with `line_break` where a line would grow too long.
template <class Words>
std::string wrap(const Words& words, std::string_view space, std::string_view line_break) {
  constexpr std::size_t width = 100;
  std::string text;
  std::size_t column = 0;
  for (const std::string_view word : words) {
    const bool breaks = column + word.size() > width;
    if (!text.empty()) text += breaks ? line_break : space;
    column = (breaks ? 0 : column + space.size()) + word.size();
    text += word;
  }
  return text;
}

}  // namespace

std::string AsmOperands::add(const std::string& constraint, const std::string& expression) {
  std::string placeholder = fmt::format("%{}", outputs_.size() + inputs_.size());
  (constraint.size() > 1 ? outputs_ : inputs_).push_back(fmt::format("\"{}\"({})", constraint, expression));
  return placeholder;
}

std::string AsmOperands::add_array(const std::string& constraint, const std::string& array, int count) {
  std::vector<std::string> placeholders(count);
  for (int i = 0; i < count; ++i) placeholders[i] = add(constraint, fmt::format("{}[{}]", array, i));
  return fmt::format("{{{}}}", fmt::join(placeholders, ", "));
}

std::string AsmOperands::statement(const std::vector<std::string>& instructions) const {
  std::vector<std::string> literals;
  literals.reserve(instructions.size());
  for (const std::string& instruction : instructions)
    literals.push_back(wrap(formats::words_of(instruction), " ", " \"\n    \""));
  const auto list = [](const std::vector<std::string>& operands) {
    return operands.empty() ? "" : ' ' + wrap(operands, ", ", ",\n      ");
  };
  return fmt::format("asm volatile(\n    \"{};\"\n    :{}\n    :{}\n    : \"memory\");",
                     fmt::join(literals, ";\\n\"\n    \""), list(outputs_), list(inputs_));
}

}  // namespace lw::render::detail
