// The operands that name shared memory, as types.
#pragma once

#include <lanewise/ptx_atoms/form.cuh>

namespace lw {

/// A wgmma operand in shared memory. fragments/descriptor.cuh builds it from a tile.
template <Type T, Major Contiguous>
struct SharedOperand {
  static constexpr Type type = T;
  static constexpr Major major = Contiguous;
  DoubleWord descriptor;
};

/// A byte address in the shared state space, as PTX instructions take it.
struct SharedAddress {
  Word value;
  LW_HD constexpr SharedAddress operator+(int bytes) const { return {value + static_cast<Word>(bytes)}; }
};

#ifdef __CUDACC__
LW_DEVICE SharedAddress shared_address(const void* pointer) {
  return {static_cast<Word>(__cvta_generic_to_shared(pointer))};
}
#endif

}  // namespace lw
