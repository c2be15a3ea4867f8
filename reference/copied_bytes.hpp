// Which bytes cp.async and TMA move, for the emulator and for the checks of hardware alike.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <lanewise/reference/copies.hpp>

namespace lw::reference {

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
