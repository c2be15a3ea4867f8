#pragma once

#include <fmt/core.h>
#include <algorithm>
#include <cctype>
#include <cstdint>
#include <string>
#include <string_view>

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::validators::detail {

/// One word of a shell's command line.
inline std::string shell_word(std::string_view text) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || is_one_of(letter, '.', ':', '_');
  };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + "'";
}

/// The command that repeats a check. `effort` is its --level or --soak, and `pattern` may be empty.
inline std::string repeat_command(std::string_view pattern, std::string_view effort, std::uint64_t seed, int gpu) {
  return fmt::format("lanewise validate {}{}{} --seed {} --gpu {}", shell_word(pattern), pattern.empty() ? "" : " ",
                     effort, seed, gpu);
}

}  // namespace lw::validators::detail
