// What ldmatrix and stmatrix do in shared memory, for the emulator and for the checks of hardware alike.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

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

}  // namespace lw::reference
