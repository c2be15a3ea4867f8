// The names of the hardware's swizzles.
#pragma once

#include <fmt/core.h>
#include <string>
#include <string_view>

#include <lanewise/fragments/shared_tile.cuh>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::inspect {

/// "none", "32B", "64B" or "128B".
inline std::string swizzle_name(int bytes) { return bytes <= chunk_bytes ? "none" : fmt::format("{}B", bytes); }

/// The span in bytes of the TMA and wgmma swizzle that `text` names; 16 for none.
inline int parse_swizzle_bytes(std::string_view text) {
  std::string_view digits = text;
  if (digits.ends_with('B') || digits.ends_with('b')) digits.remove_suffix(1);
  if (text == "none" || digits == "0") return chunk_bytes;
  for (int bytes = chunk_bytes; is_swizzle_width(bytes); bytes *= 2) {
    if (digits == std::to_string(bytes)) return bytes;
  }
  throw BadInput(fmt::format("'{}' is not a swizzle; give none, 32, 64 or 128.", text));
}

}  // namespace lw::inspect
