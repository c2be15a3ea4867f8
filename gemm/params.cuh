// What a GEMM kernel is told at run time.
#pragma once

#include <lanewise/ptx_atoms/tensor_map.cuh>

namespace lw::gemm {

/// A matrix in global memory, as lines of contiguous elements.
struct GlobalMatrix {
  void* data = nullptr;
  long long pitch_bytes = 0;
  int lines = 0;
  int line_elements = 0;
};

/// Pass it as a `const __grid_constant__` parameter. Only the parts that use TMA read the maps.
struct Params {
  TensorMap a_map;
  TensorMap b_map;
  TensorMap d_map;
  GlobalMatrix a;
  GlobalMatrix b;
  GlobalMatrix d;
  int m = 0;
  int n = 0;
  int k = 0;  ///< At least 1.
};

}  // namespace lw::gemm
