#pragma once

#include <string_view>

#include <lanewise/ptx_atoms/types.cuh>

namespace lw {

constexpr Type find_type(std::string_view text) { return find_type(text.data(), static_cast<int>(text.size())); }

}  // namespace lw
