#pragma once

#include <string_view>

#include <lanewise/reference/bank_pattern.hpp>

namespace lw::formats {

/// Reads "none", "32", "64", "128" or "B,M,S".
reference::XorSwizzle parse_xor_swizzle(std::string_view text);

}  // namespace lw::formats
