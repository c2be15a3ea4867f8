#include <lanewise/reference/moves.hpp>

#include <algorithm>

#include <lanewise/fragments/layouts.cuh>
#include <lanewise/ptx_atoms/packing.hpp>
#include <lanewise/reference/multiply.hpp>

namespace lw::reference {

std::vector<RowPlace> row_places(const Form& form) {
  const Axis suppliers = address_lanes(form);
  const Extent size = extent(form, Operand::d);
  std::vector<RowPlace> places(size.size());
  for (int lane = 0; lane < suppliers.size; ++lane) {
    const Coord at = suppliers(lane);
    for (int col = 0; col < size.cols; ++col)
      places[size.index(at.row, col, at.matrix)] = {lane, col * stored_bits(form)};
  }
  return places;
}

Bits element_in_row(const Form& form, std::span<const std::uint8_t> row, int bit) {
  Bits window = 0;
  for (int byte = (bit + stored_bits(form) - 1) / 8; byte >= bit / 8; --byte) window = window << 8 | row[byte];
  return window >> bit % 8 & low_bits(stored_bits(form));
}

std::array<std::uint8_t, chunk_bytes> cp_async_bytes(std::span<const std::uint8_t> read) {
  std::array<std::uint8_t, chunk_bytes> written{};
  std::ranges::copy(read, written.begin());
  return written;
}

std::vector<BoxRow> box_rows(const TensorBox& box, Direction direction) {
  const auto size = static_cast<std::int64_t>(box.strides[0]);
  const std::int64_t begin = std::max<std::int64_t>(box.origin[0], 0);
  const std::int64_t end = std::min(box.origin[0] + box.sides[0], tma_reach(direction, box.extents[0] * size) / size);
  std::size_t count = 1;
  for (const std::uint32_t side : box.sides.subspan(1)) count *= side;
  std::vector<BoxRow> rows;
  for (std::size_t row = 0; begin < end && row < count; ++row) {
    std::uint64_t in_tensor = begin * size;
    bool inside = true;
    for (std::size_t axis = 1, rest = row; axis < box.sides.size(); rest /= box.sides[axis++]) {
      const std::int64_t at = box.origin[axis] + static_cast<std::int64_t>(rest % box.sides[axis]);
      inside = inside && at >= 0 && at < box.extents[axis];
      in_tensor += at * box.strides[axis];
    }
    if (!inside) continue;
    rows.push_back({(row * box.sides[0] + begin - box.origin[0]) * size, in_tensor,
                    static_cast<std::size_t>((end - begin) * size)});
  }
  return rows;
}

}  // namespace lw::reference
