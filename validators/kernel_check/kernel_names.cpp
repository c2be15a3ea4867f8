#include <lanewise/validators/kernel_check/kernel_names.hpp>

#include <fmt/core.h>
#include <algorithm>

#include <lanewise/emulator/ptx/program.hpp>
#include <lanewise/emulator/ptx/symbols.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::validators::kernel_check {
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

std::string parameter_list(const std::string& symbol) {
  const std::string name = full_name(symbol);
  return name.substr(std::min(parameters_at(name) + 1, name.size()));
}

std::string readable_name(const std::string& symbol) {
  const std::string name = full_name(symbol);
  return name.substr(0, parameters_at(name));
}

std::string choose_kernel(const std::string& ptx, const std::string& wanted) {
  const std::vector<std::string> symbols = emulator::kernel_names(ptx);
  if (symbols.empty())
    throw BadInput("there is no kernel in this file. For a template, name an instance, as in --kernel 'gemm<64, 32>'.");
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

}  // namespace lw::validators::kernel_check
