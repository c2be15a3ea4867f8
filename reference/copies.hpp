// What the copy engine does, where the ISA leaves it open.
#pragma once

#include <cstdint>

namespace lw::reference {

/// What TMA writes in every 16 bits outside a tensor, whatever the type, when it is asked for NaN.
inline constexpr std::uint16_t tma_nan_fill = 0x7ff7;

}  // namespace lw::reference
