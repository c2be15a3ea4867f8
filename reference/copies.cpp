#include <lanewise/reference/copies.hpp>

#include <algorithm>

namespace lw::reference {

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
