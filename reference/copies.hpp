// What the copy engine does, for the emulator and for the checks of hardware alike.
#pragma once

#include <cstddef>
#include <cstdint>

#include <lanewise/fragments/shared_tile.cuh>

namespace lw::reference {

/// What TMA writes in every 16 bits outside a tensor, whatever the type, when it is asked for NaN.
inline constexpr std::uint16_t tma_nan_fill = 0x7ff7;

/// Of a box in shared memory.
inline constexpr int tma_alignment = 128;

/// Byte `offset` of a box, where that lies outside the tensor.
constexpr std::uint8_t tma_fill(bool fill_nan, std::size_t offset) {
  return fill_nan ? tma_nan_fill >> offset % 2 * 8 & 0xff : 0;
}

/// How far along a row of the tensor a copy can reach. Loads stop at the last element, but on the H100 a store writes
/// the whole of the chunk that holds it.
constexpr std::int64_t tma_reach(Direction direction, std::int64_t row_bytes) {
  return direction == Direction::store ? round_up<std::int64_t>(row_bytes, chunk_bytes) : row_bytes;
}

}  // namespace lw::reference
