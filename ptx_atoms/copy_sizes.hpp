// The bytes that each thread's cp.async can move.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/ptx_atoms/alternatives.hpp>
#include <lanewise/ptx_atoms/rules.cuh>

namespace lw {

/// Every size that some form `copies`, from the least.
inline constexpr std::array copy_sizes = [] {
  std::array<int, 3> sizes{};
  std::size_t count = 0;
  for (int bytes = 1; bytes <= 256; ++bytes) {
    if (copies({.family = Family::cp_async, .cache = Cache::ca}, bytes)) sizes.at(count++) = bytes;
  }
  return count == sizes.size() ? sizes : throw "the rules allow fewer sizes than this array holds";
}();

static_assert(copy_sizes == std::array{4, 8, 16}, "Reword the sentences in cp_async.cuh and the GEMM's rules.");

/// "4, 8 or 16", or the same in elements of `unit` bytes.
inline std::string copy_sizes_text(int unit = 1) {
  std::vector<std::string> words;
  for (const int size : copy_sizes) words.push_back(std::to_string(size / unit));
  return alternatives(words);
}

/// If `form` cannot copy that many, a sentence that says what to do instead.
inline std::optional<std::string> copy_size_error(const Form& form, int bytes) {
  if (copies(form, bytes)) return std::nullopt;
  const std::string widest = std::to_string(copy_sizes.back());
  if (copies({.family = Family::cp_async, .cache = Cache::ca}, bytes)) {
    return "cp.async.cg moves only " + widest + " bytes: use .ca, or copy " + widest + ".";
  }
  const std::string rule = "cp.async moves " + copy_sizes_text() + " bytes, not " + std::to_string(bytes);
  const bool is_element = bytes > 0 && copy_sizes.front() % bytes == 0;
  return is_element ? rule + ": copy " + copy_sizes_text(bytes) + " elements at once." : rule + ".";
}

}  // namespace lw
