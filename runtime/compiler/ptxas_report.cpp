#include <lanewise/runtime/compiler/ptxas_report.hpp>

#include <fmt/core.h>
#include <charconv>
#include <cstdlib>

#include <lanewise/support/text.hpp>

namespace lw::runtime {
namespace {

/// The number just before `unit`, as in "8 bytes spill loads".
void read_number_before(std::string_view line, std::string_view unit, int& value) {
  const std::size_t end = line.find(unit);
  if (end == std::string_view::npos) return;
  const std::string_view head = line.substr(0, end);
  const std::string_view digits = head.substr(head.find_last_not_of("0123456789") + 1);
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
}

}  // namespace

std::vector<KernelResources> parse_ptxas_report(std::string_view log) {
  std::vector<KernelResources> kernels;
  bool about_kernel = false;  // The functions that a kernel calls get reports too.
  for (const std::string_view line : support::detail::split(log, '\n')) {
    if (const auto name = support::detail::between(line, "Compiling entry function '", "'"); !name.empty()) {
      kernels.push_back({.name = std::string(name)});
    }
    if (kernels.empty()) continue;
    KernelResources& kernel = kernels.back();
    if (support::contains(line, "Function properties for ")) {
      about_kernel = line.ends_with(" " + kernel.name);
    }
    if (support::contains(line, "Used ")) read_number_before(line, " registers", kernel.registers);
    if (!about_kernel) continue;
    read_number_before(line, " bytes stack frame", kernel.stack_bytes);
    read_number_before(line, " bytes spill stores", kernel.spill_store_bytes);
    read_number_before(line, " bytes spill loads", kernel.spill_load_bytes);
  }
  return kernels;
}

std::optional<std::string_view> degradation_in(std::string_view log) {
  for (const std::string_view code : {"C7508", "C7510", "C7511", "C7514", "C7515", "C7517", "C7519"}) {
    if (support::contains(log, fmt::format("({})", code))) return code;
  }
  return std::nullopt;
}

std::vector<PtxasError> ptxas_errors(std::string_view log) {
  constexpr std::string_view before_line = ", line ";
  std::vector<PtxasError> errors;
  for (const std::string_view line : support::split_lines(log)) {
    const std::size_t colon = line.find(" : ");
    if (!line.starts_with("ptxas") || colon == std::string_view::npos) continue;
    if (support::contains(line, "aborted due to")) continue;
    const std::string_view head = support::trimmed(line.substr(0, colon));
    if (!head.ends_with("error") && !head.ends_with("fatal")) continue;
    const std::size_t number = head.rfind(before_line);
    errors.push_back({.ptx_line = number < colon
                                      ? static_cast<int>(std::strtol(&line[number + before_line.size()], nullptr, 10))
                                      : 0,
                      .message = std::string(line.substr(colon + 3)),
                      .fatal = head.ends_with("fatal")});
  }
  return errors;
}

}  // namespace lw::runtime
