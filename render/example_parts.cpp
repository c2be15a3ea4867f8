#include <lanewise/render/example_parts.hpp>

#include <fmt/format.h>
#include <sstream>

#include <lanewise/fragments/layouts.cuh>
#include <lanewise/ptx_atoms/targets.cuh>
#include <lanewise/render/index_arithmetic.hpp>

namespace lw::render::detail {
namespace {

constexpr const char* guard = R"cuda(#if !defined(__CUDA_ARCH__) || $has_features
$statement
#else  // -arch=$target also compiles for the plain target, which lacks the instruction.
if (lane == 0) printf("Compile this with the nvcc line at the top of the file.\n");
__trap();
#endif)cuda";

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream{std::string(text)};
  for (std::string piece; std::getline(stream, piece, separator);) pieces.push_back(piece);
  return pieces;
}

/// Joins words with `space`, or with `line_break` where a line would grow too long.
std::string wrap(const std::vector<std::string>& words, std::string_view space, std::string_view line_break) {
  constexpr std::size_t width = 100;
  std::string text;
  std::size_t column = 0;
  for (const std::string& word : words) {
    const bool breaks = column + word.size() > width;
    if (!text.empty()) text += breaks ? line_break : space;
    column = (breaks ? 0 : column + space.size()) + word.size();
    text += word;
  }
  return text;
}

}  // namespace

std::string fill(std::string_view pattern, const std::map<std::string, std::string>& values) {
  constexpr const char* name_letters = "abcdefghijklmnopqrstuvwxyz_";
  std::string text;
  for (std::string line : split(pattern, '\n')) {
    const std::size_t indent = line.find_first_not_of(' ');
    if (indent != std::string::npos && line[indent] == '$' &&
        line.find_first_not_of(name_letters, indent + 1) == std::string::npos) {
      for (const std::string& inner : split(values.at(line.substr(indent + 1)), '\n')) {
        text += (inner.empty() ? "" : line.substr(0, indent)) + inner + '\n';
      }
      continue;
    }
    for (std::size_t at = line.find('$'); at != std::string::npos; at = line.find('$', at)) {
      const std::string name = line.substr(at + 1, line.find_first_not_of(name_letters, at + 1) - at - 1);
      line.replace(at, name.size() + 1, values.at(name));
    }
    text += line + '\n';
  }
  return text;
}

std::string for_each_element(const Form& form, Operand operand, const std::string& statement) {
  const Layout layout = layout_of(form, operand);
  const std::vector<Formula> formulas = index_arithmetic(layout);
  std::string body = fmt::format("{}\n{}{}", fmt::join(declarations(formulas), "\n"),
                                 formulas.back().name == "holds" ? "if (holds) " : "", statement);
  const auto loop = [&](const char* index, int count) {
    body = fill("for (int $index = 0; $index < $count; ++$index) {\n  $body\n}",
                {{"index", index}, {"count", std::to_string(count)}, {"body", body}});
  };
  if (layout.slot.size > 1) loop("slot", layout.slot.size);
  loop("reg", layout.reg.size);
  return "#pragma unroll\n" + body;
}

bool needs_specific_target(const Form& form) { return form.family == Family::wgmma || first_arch(form).sm >= 100; }

std::string guarded(const Form& form, const std::string& statement) {
  if (!needs_specific_target(form)) return statement;
  const char* has_features =
      form.family == Family::wgmma
          ? "__CUDA_ARCH_FEAT_SM90_ALL"
          : "__CUDA_ARCH_FEAT_SM100_ALL || __CUDA_ARCH_FEAT_SM120_ALL || __CUDA_ARCH_FAMILY_SPECIFIC__";
  return fill(guard, {{"has_features", has_features},
                      {"statement", statement},
                      {"target", fmt::format("sm_{}a", first_arch(form).sm)}});
}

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
    literals.push_back(wrap(split(instruction, ' '), " ", " \"\n    \""));
  const auto list = [](const std::vector<std::string>& operands) {
    return operands.empty() ? "" : ' ' + wrap(operands, ", ", ",\n      ");
  };
  return fmt::format("asm volatile(\n    \"{};\"\n    :{}\n    :{}\n    : \"memory\");",
                     fmt::join(literals, ";\\n\"\n    \""), list(outputs_), list(inputs_));
}

}  // namespace lw::render::detail
