#include <lanewise/debug/check/signature.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/debug/check/source_scan.hpp>
#include <lanewise/emulator/ptx/program.hpp>
#include <lanewise/emulator/ptx/symbols.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/text.hpp>

namespace lw::debug {
namespace {

/// With its parameters, but without its return type or an anonymous namespace.
std::string full_name(const std::string& symbol) {
  constexpr std::string_view noise = "(anonymous namespace)::";
  std::string name = emulator::demangled(symbol);
  for (std::size_t at = name.find(noise); at != std::string::npos; at = name.find(noise)) name.erase(at, noise.size());
  return name.starts_with("void ") ? name.substr(5) : name;
}

/// Where a demangled name's parameters start.
std::size_t parameters_at(std::string_view name) {
  int depth = 0;
  for (std::size_t at = name.size(); name.ends_with(')') && at-- > 0;) {
    depth += static_cast<int>(name[at] == ')') - static_cast<int>(name[at] == '(');
    if (depth == 0) return at;
  }
  return name.size();
}

}  // namespace

std::string bare_name(const std::string& symbol) {
  const std::string name = readable_name(symbol);
  const std::string untemplated = name.substr(0, name.find('<'));
  return untemplated.substr(untemplated.rfind(':') + 1);
}

namespace {

/// "float const*, int)": what follows the opening bracket. Empty unless the symbol is mangled.
std::string parameter_list(const std::string& symbol) {
  const std::string name = full_name(symbol);
  return name.substr(std::min(parameters_at(name) + 1, name.size()));
}

}  // namespace

std::string readable_name(const std::string& symbol) {
  const std::string name = full_name(symbol);
  return name.substr(0, parameters_at(name));
}

std::string twin_in(const std::string& ptx, const std::string& symbol) {
  const std::vector<std::string> symbols = emulator::kernel_names(ptx);
  const auto twin = std::ranges::find(symbols, full_name(symbol), full_name);
  return twin == symbols.end() ? symbol : *twin;
}

std::string choose_kernel(const std::string& ptx, const std::string& wanted) {
  const std::vector<std::string> symbols = emulator::kernel_names(ptx);
  if (symbols.empty())
    throw BadInput("there is no kernel in this file. For a template, name an instance, as in --kernel 'gemm<64, 32>'.");
  const std::string_view named = support::detail::between(ptx, fmt::format("{} = ", named_kernel), ";");
  if (const auto found = std::ranges::find(symbols, named); found != symbols.end()) return *found;
  const auto squeezed = [](std::string text) {
    std::erase(text, ' ');
    return text;
  };
  std::vector<std::string> exact;
  std::vector<std::string> loose;
  for (const std::string& symbol : symbols) {
    const std::string name = squeezed(readable_name(symbol));
    if (symbol == wanted || name == squeezed(wanted) || name.ends_with("::" + squeezed(wanted)))
      exact.push_back(symbol);
    if (wanted.empty() || bare_name(symbol) == bare_name(wanted)) loose.push_back(symbol);
  }
  const std::vector<std::string>& found = exact.empty() ? loose : exact;
  if (found.size() == 1) return found[0];
  std::string choices;
  for (const std::string& symbol : found.empty() ? symbols : found) {
    choices += "\n  " + readable_name(symbol) + (symbol.starts_with("_Z") ? "  (" + symbol + ")" : "");
  }
  throw BadInput(fmt::format("{}; name one of these with --kernel:{}",
                             found.empty() ? "no kernel is named " + wanted : "there are several kernels", choices));
}

namespace {

using namespace detail;

std::string type_in(std::string_view declaration) {
  constexpr std::pair<std::string_view, const char*> known[] = {{"half", "f16"},
                                                                {"__half", "f16"},
                                                                {"half2", "f16"},
                                                                {"half_t", "f16"},
                                                                {"bfloat16_t", "bf16"},
                                                                {"float_e4m3_t", "e4m3"},
                                                                {"float_e5m2_t", "e5m2"},
                                                                {"__half2", "f16"},
                                                                {"__nv_bfloat16", "bf16"},
                                                                {"nv_bfloat16", "bf16"},
                                                                {"__nv_bfloat162", "bf16"},
                                                                {"nv_bfloat162", "bf16"},
                                                                {"__nv_fp8_e4m3", "e4m3"},
                                                                {"__nv_fp8_e5m2", "e5m2"},
                                                                {"float", "f32"},
                                                                {"float2", "f32"},
                                                                {"float4", "f32"},
                                                                {"double", "f64"},
                                                                {"int", "s32"},
                                                                {"int32_t", "s32"},
                                                                {"uint32_t", "u32"},
                                                                {"long", "s64"},
                                                                {"int64_t", "s64"},
                                                                {"uint64_t", "u64"},
                                                                {"size_t", "u64"},
                                                                {"short", "s16"},
                                                                {"int16_t", "s16"},
                                                                {"uint16_t", "u16"},
                                                                {"int8_t", "s8"},
                                                                {"uint8_t", "u8"}};
  // The stand-ins for PyTorch's narrow floats name CUDA's own in their template argument.
  if (declaration.find("NarrowFloat<") == std::string_view::npos)
    declaration = declaration.substr(0, declaration.find('<'));
  if (support::contains(declaration, "signed char")) return support::contains(declaration, "unsigned") ? "u8" : "s8";
  for (const std::string_view word : words_in(declaration)) {
    for (const auto& [spelling, type] : known) {
      if (word == spelling) return type;
    }
  }
  return {};
}

}  // namespace

std::vector<KernelParameter> parameters_of(const Build& built, const emulator::Program& program) {
  const std::string& symbol = program.functions[program.kernel].name;
  const std::size_t count = program.parameters.size();
  const std::string list = parameter_list(symbol);
  const auto mangled = items_of(list);
  std::vector<std::string_view> declared;
  for (const std::string_view rest : after_each(built.source, bare_name(symbol))) {
    if (rest.starts_with('(') && declared.size() != count) declared = items_of(rest.substr(1));
  }
  std::vector<KernelParameter> parameters(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view source = declared.size() == count ? declared[i].substr(0, declared[i].find('=')) : "";
    const std::string_view type = mangled.size() == count ? mangled[i] : source;
    const emulator::Variable& variable = program.variables[program.parameters[i]];
    const auto words = words_in(source.substr(0, source.find('[')));
    const bool is_number = !type_in(type).empty() || type.find("size_t") != std::string_view::npos ||
                           type.find("long") != std::string_view::npos ||
                           type.find("int64_t") != std::string_view::npos;
    parameters[i] = {words.size() > 1 ? std::string(words.back()) : fmt::format("arg{}", i),
                     variable.bytes == 8 && !variable.type.is_float() &&
                         (type.find_first_of("*[") != std::string_view::npos || !is_number),
                     type_in(type)};
  }
  return parameters;
}

}  // namespace lw::debug
