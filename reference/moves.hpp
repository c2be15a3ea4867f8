// What ldmatrix, stmatrix, movmatrix and the copies do.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <lanewise/fragments/shared_tile.cuh>
#include <lanewise/ptx_atoms/tensor_map.cuh>
#include <lanewise/reference/numbers.hpp>

namespace lw::reference {

/// Where an element of a matrix move lies in shared memory.
struct RowPlace {
  int lane = 0;  ///< That supplies the address of its row.
  int bit = 0;   ///< At which it starts in that row.
};

/// For each logical element of D, as a `Placement` numbers them.
std::vector<RowPlace> row_places(const Form& form);

/// What ldmatrix takes from `bit` of a row's bytes. A packed element comes in the low bits.
Bits element_in_row(const Form& form, std::span<const std::uint8_t> row, int bit);

/// What TMA writes in every 16 bits outside a tensor, whatever the type, when it is asked for NaN.
inline constexpr std::uint16_t tma_nan_fill = 0x7ff7;

/// Byte `offset` of a box, where that lies outside the tensor.
constexpr std::uint8_t tma_fill(bool fill_nan, std::size_t offset) {
  return fill_nan ? tma_nan_fill >> offset % 2 * 8 & 0xff : 0;
}

/// How far along a row of the tensor a copy can reach. Loads stop at the last element, but on the H100 a store writes
/// the whole of the chunk that holds it.
constexpr std::int64_t tma_reach(Direction direction, std::int64_t row_bytes) {
  return direction == Direction::store ? round_up<std::int64_t>(row_bytes, chunk_bytes) : row_bytes;
}

/// What cp.async writes, as far as its size: the bytes that it has `read`, and then zeros.
std::array<std::uint8_t, chunk_bytes> cp_async_bytes(std::span<const std::uint8_t> read);

/// One box of a tensor. Each span has an entry for each dimension, the contiguous one first.
struct TensorBox {
  std::span<const std::uint64_t> strides;  ///< In bytes, so the first is an element's size.
  std::span<const std::uint32_t> extents;
  std::span<const std::uint32_t> sides;
  std::span<const std::int64_t> origin;  ///< It may lie outside the tensor.
};

/// The part of one row of a box that TMA moves.
struct BoxRow {
  std::size_t in_box = 0;  ///< Before any swizzle.
  std::uint64_t in_tensor = 0;
  std::size_t bytes = 0;
};

/// In order, and without the rows that miss the tensor. A load gives the rest of the box `tma_fill`.
std::vector<BoxRow> box_rows(const TensorBox& box, Direction direction);

}  // namespace lw::reference
