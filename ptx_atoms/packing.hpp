#pragma once

#include <lanewise/ptx_atoms/form.cuh>

namespace lw {

/// The width in shared memory of an element that a matrix move carries. In registers it is that of `form.d`.
constexpr int stored_bits(const Form& form) {
  if (form.packing == Packing::none) return bits(form.d);
  return form.packing == Packing::b6x16_p32 ? 6 : 4;
}

}  // namespace lw
