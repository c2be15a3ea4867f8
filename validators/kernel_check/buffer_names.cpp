#include <lanewise/validators/kernel_check/buffer_names.hpp>

#include <algorithm>
#include <array>
#include <cctype>

namespace lw::validators::kernel_check {

bool declares_product(std::span<const emulator::Buffer> buffers) {
  return std::ranges::all_of(std::array{name_of_a, name_of_b, name_of_d}, [&](std::string_view name) {
    const int index = buffer_named(buffers, name);
    return index >= 0 && !buffers[index].is_inferred();
  });
}

int buffer_named(std::span<const emulator::Buffer> buffers, std::string_view name) {
  const auto found = std::ranges::find(buffers, name, &emulator::Buffer::name);
  return found == buffers.end() ? -1 : static_cast<int>(found - buffers.begin());
}

std::string operand_name(const emulator::Buffer& buffer) {
  std::string name = buffer.name;
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

}  // namespace lw::validators::kernel_check
