#include <lanewise/validators/kernel_check/buffer_names.hpp>

#include <algorithm>
#include <cctype>

namespace lw::validators::kernel_check {

std::optional<Operands> declared_product(const emulator::Run& run, bool has_beta) {
  const auto find = [&](std::string_view upper) {
    const int exact = buffer_named(run.buffers, upper);
    const int index = exact >= 0 ? exact : buffer_named(run.buffers, lower_case(upper));
    return index >= 0 && !run.buffers[index].is_inferred() ? index : -1;
  };
  Operands operands{find("A"), find("B"), find("C"), find("D")};
  if (operands.a < 0 || operands.b < 0 || std::max(operands.c, operands.d) < 0) return std::nullopt;
  if (operands.d < 0) operands.d = operands.c;
  if (operands.c < 0 && has_beta) operands.c = operands.d;
  // Only the name D makes an output of a buffer that is left alone while another is stored to.
  const auto is_stored = [](const emulator::Stores& one) { return !one.sites.empty(); };
  if (run.buffers[operands.d].name != "D" && !is_stored(run.stores[operands.d]) &&
      std::ranges::any_of(run.stores, is_stored))
    return std::nullopt;
  if (operands.c == operands.d && run.buffers[operands.d].is_output) operands.c = -1;
  return operands;
}

int buffer_named(std::span<const emulator::Buffer> buffers, std::string_view name) {
  const auto found = std::ranges::find(buffers, name, &emulator::Buffer::name);
  return found == buffers.end() ? -1 : static_cast<int>(found - buffers.begin());
}

std::string lower_case(std::string_view name) {
  std::string lower(name);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

}  // namespace lw::validators::kernel_check
