#include <lanewise/formats/swizzle_text.hpp>

#include <lanewise/formats/integers.hpp>
#include <lanewise/reference/swizzle_names.hpp>

namespace lw::formats {

reference::XorSwizzle parse_xor_swizzle(std::string_view text) {
  if (text.find(',') == std::string_view::npos)
    return {.bits = hardware_swizzle(reference::parse_swizzle_bytes(text)).bits};
  const std::vector<int> numbers = parse_integers(text, ',', 3, "--swizzle");
  if (numbers[2] < numbers[0] || numbers[0] + numbers[1] + numbers[2] > 24) {
    throw BadInput("a swizzle B,M,S needs S to be at least B, and B + M + S at most 24.");
  }
  return {numbers[0], numbers[1], numbers[2]};
}

}  // namespace lw::formats
