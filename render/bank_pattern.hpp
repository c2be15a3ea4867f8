// The question that `banks` asks, as users write it.
#pragma once

#include <string_view>

#include <lanewise/reference/bank_pattern.hpp>

namespace lw::render {

using reference::answer;
using reference::BankAnswer;
using reference::BankQuery;
using reference::XorSwizzle;

/// Reads "none", "32", "64", "128" or "B,M,S".
XorSwizzle parse_xor_swizzle(std::string_view text);

}  // namespace lw::render
