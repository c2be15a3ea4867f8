// The bytes that each thread's cp.async can move.
#pragma once

#include <array>
#include <optional>
#include <string>

#include <lanewise/ptx_atoms/rules.cuh>

namespace lw {

/// Every size that some form `copies`, from the least.
inline constexpr std::array copy_sizes = [] {
  std::array<int, 3> sizes{};
  std::size_t count = 0;
  for (int bytes = 1; bytes <= 256; ++bytes) {
    if (copies({.family = Family::cp_async, .cache = Cache::ca}, bytes)) sizes.at(count++) = bytes;
  }
  return sizes;
}();

/// If `form` cannot copy that many, a sentence that says what to do instead.
inline std::optional<std::string> copy_size_error(const Form& form, int bytes) {
  if (copies(form, bytes)) return std::nullopt;
  const std::string widest = std::to_string(copy_sizes.back());
  if (copies({.family = Family::cp_async, .cache = Cache::ca}, bytes)) {
    return "cp.async.cg moves only " + widest + " bytes: use .ca, or copy " + widest + ".";
  }
  const auto sizes_in = [](int unit) {
    return std::to_string(copy_sizes[0] / unit) + ", " + std::to_string(copy_sizes[1] / unit) + " or " +
           std::to_string(copy_sizes[2] / unit);
  };
  const std::string rule = "cp.async moves " + sizes_in(1) + " bytes, not " + std::to_string(bytes);
  const bool is_element = bytes > 0 && copy_sizes.front() % bytes == 0;
  return is_element ? rule + ": copy " + sizes_in(bytes) + " elements at once." : rule + ".";
}

}  // namespace lw
