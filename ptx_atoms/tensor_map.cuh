#pragma once

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw {

/// The most elements that a TMA box has on any side.
inline constexpr int largest_box_side = 256;

/// The bytes of a CUtensorMap. Pass it to a kernel by value, as a `const __grid_constant__` parameter.
struct alignas(64) TensorMap {
  DoubleWord opaque[16];
};

}  // namespace lw
