// Names that released programs find here.
#pragma once

#include <lanewise/formats/swizzle_text.hpp>

namespace lw::render {

using formats::parse_xor_swizzle;
using reference::answer;
using reference::BankAnswer;
using reference::BankQuery;
using reference::XorSwizzle;

}  // namespace lw::render
