// How large users' files may be. docs/formats.md states each limit; `default_size_limit` covers binary files.
#pragma once

#include <cstddef>

namespace lw::formats::limits {

inline constexpr std::size_t text_bytes = std::size_t{256} << 20;
/// A pipe or a device has no size to look at, so an endless one is read this far before it is refused.
inline constexpr std::size_t stream_bytes = std::size_t{256} << 20;
inline constexpr std::size_t shape_list_bytes = std::size_t{16} << 20;
inline constexpr std::size_t array_items = std::size_t{1} << 28;
inline constexpr int bracket_depth = 9;
/// Copying and printing JSON recurse, so a deeper file could overflow the stack.
inline constexpr std::size_t json_depth = 64;
/// An object that keeps its order finds a field by looking at each.
inline constexpr int json_fields = 1000;

}  // namespace lw::formats::limits
