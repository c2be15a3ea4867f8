#pragma once

#include <lanewise/reference/swizzle_names.hpp>

namespace lw::render {

using reference::parse_swizzle_bytes;
using reference::swizzle_name;

}  // namespace lw::render
