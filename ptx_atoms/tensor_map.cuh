#pragma once

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw {

/// The bytes of a CUtensorMap. Pass it to a kernel by value, as a `const __grid_constant__` parameter.
struct alignas(64) TensorMap {
  DoubleWord opaque[16];
};

}  // namespace lw
