#include <lanewise/emulator/lanes.hpp>

#include <fmt/core.h>
#include <vector>

#include <lanewise/support/text.hpp>

namespace lw::emulator {

std::string lanes_text(Mask lanes) {
  std::vector<int> numbers;
  for (const int lane : Lanes{lanes}) numbers.push_back(lane);
  const auto [text, left_out] = support::as_ranges(numbers, "-", 4);
  if (left_out != 0) return fmt::format("lanes {} and {} more", text, left_out);
  return (numbers.size() == 1 ? "lane " : "lanes ") + text;
}

}  // namespace lw::emulator
