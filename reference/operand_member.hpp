#pragma once

#include <array>

#include <lanewise/ptx_atoms/registers.cuh>

namespace lw::reference::detail {

/// The member of `Matrices` or `RawOperands` that holds `operand`. D is computed in C's place.
template <class Operands>
auto& member_for(Operands& all, Operand operand) {
  const std::array<decltype(&all.a), operand_count> members{&all.a,        &all.b,       &all.c,      &all.c,
                                                            &all.metadata, &all.scale_a, &all.scale_b};
  return *members[static_cast<int>(operand)];
}

}  // namespace lw::reference::detail
