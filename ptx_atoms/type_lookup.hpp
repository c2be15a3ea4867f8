#pragma once

#include <string_view>

#include <lanewise/ptx_atoms/types.cuh>

namespace lw {

/// The type that PTX calls `text`, such as "bf16", or `Type::none`.
constexpr Type find_type(std::string_view text) {
  for (int i = 1; i < type_count; ++i) {
    if (text == name(static_cast<Type>(i))) return static_cast<Type>(i);
  }
  return Type::none;
}

}  // namespace lw
