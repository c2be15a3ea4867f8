#pragma once

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw {

/// The most elements that a TMA box has on any side.
inline constexpr int largest_box_side = 256;
/// A tensor's base, its pitch and a box's width are multiples of this many bytes.
inline constexpr int tensor_unit_bytes = 16;
/// Of a box in shared memory.
inline constexpr int tma_alignment = 128;

LW_HD constexpr bool is_box_side(int elements) { return elements >= 1 && elements <= largest_box_side; }
LW_HD constexpr bool is_box_width(int bytes) { return bytes > 0 && bytes % tensor_unit_bytes == 0; }

/// The bytes of a CUtensorMap. Pass it to a kernel by value, as a `const __grid_constant__` parameter.
struct alignas(64) TensorMap {
  DoubleWord opaque[16];
};

}  // namespace lw
