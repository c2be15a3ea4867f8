#include <lanewise/render/paint.hpp>

#include <fmt/core.h>

#include <array>

namespace lw::render {

std::string paint(std::string_view text, Tone tone, bool colour) {
  constexpr std::array codes{"32", "1;31", "33", "2", "1"};
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tone)), text) : std::string(text);
}

}  // namespace lw::render
