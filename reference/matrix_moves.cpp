#include <lanewise/reference/matrix_moves.hpp>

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

}  // namespace lw::reference
