#pragma once

#include <fmt/core.h>
#include <cstdint>
#include <string>
#include <string_view>

namespace lw::validators::detail {

/// The command that repeats a check. `effort` is its --level or --soak, and `pattern` may be empty.
inline std::string repeat_command(std::string_view pattern, std::string_view effort, std::uint64_t seed, int gpu) {
  return fmt::format("lanewise validate {}{}{} --seed {} --gpu {}", pattern, pattern.empty() ? "" : " ", effort, seed,
                     gpu);
}

}  // namespace lw::validators::detail
