// A terminal's colours.
#pragma once

#include <string>
#include <string_view>

namespace lw::render {

enum class Tone { good, bad, warning, faint, strong };

/// `text` in a terminal's colour for `tone`, or unchanged if `colour` is false.
std::string paint(std::string_view text, Tone tone, bool colour);

}  // namespace lw::render
