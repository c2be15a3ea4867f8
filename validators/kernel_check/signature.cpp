#include <lanewise/validators/kernel_check/signature.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/validators/kernel_check/kernel_names.hpp>
#include <lanewise/validators/kernel_check/source_scan.hpp>

namespace lw::validators::kernel_check {
namespace {

using namespace detail;

constexpr std::size_t npos = std::string_view::npos;

std::string type_in(std::string_view declaration) {
  constexpr std::pair<std::string_view, const char*> known[] = {{"half", "f16"},
                                                                {"__half", "f16"},
                                                                {"half2", "f16"},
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
  for (const std::string_view word : words_in(declaration.substr(0, declaration.find('<')))) {
    for (const auto& [spelling, type] : known) {
      if (word == spelling) return type;
    }
  }
  return {};
}

}  // namespace

std::vector<Parameter> parameters_of(const Build& built, const emulator::Program& program) {
  const std::string& symbol = program.functions[program.kernel].name;
  const std::size_t count = program.parameters.size();
  const std::string list = parameter_list(symbol);
  const auto mangled = items_of(list);
  std::vector<std::string_view> declared;
  for (const std::string_view rest : after_each(built.source, bare_name(symbol))) {
    if (rest.starts_with('(') && declared.size() != count) declared = items_of(rest.substr(1));
  }
  std::vector<Parameter> parameters(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view source = declared.size() == count ? declared[i].substr(0, declared[i].find('=')) : "";
    const std::string_view type = mangled.size() == count ? mangled[i] : source;
    const emulator::Variable& variable = program.variables[program.parameters[i]];
    const auto words = words_in(source.substr(0, source.find('[')));
    const bool is_number = !type_in(type).empty() || type.find("size_t") != npos || type.find("long") != npos ||
                           type.find("int64_t") != npos;
    parameters[i] = {
        words.size() > 1 ? std::string(words.back()) : fmt::format("arg{}", i),
        variable.bytes == 8 && !variable.type.is_float() && (type.find_first_of("*[") != npos || !is_number),
        type_in(type)};
  }
  return parameters;
}

}  // namespace lw::validators::kernel_check
