#pragma once

#include <lanewise/ptx_atoms/targets.cuh>

namespace lw::gemm {

/// What one SM holds. The figures are those of the CUDA C++ Programming Guide's table of compute capabilities.
struct SmLimits {
  static constexpr int registers = 65536;
  static constexpr int reserved_shared_bytes = 1024;  ///< For each block.
  int shared_bytes_per_block;
  int threads;
};

LW_HD constexpr SmLimits limits_of(Arch arch) {
  if (is_one_of(arch.sm, 90, 100, 103)) return {227 * 1024, 2048};
  if (is_one_of(arch.sm, 101, 110)) return {227 * 1024, 1536};
  if (is_one_of(arch.sm, 80, 87)) return {163 * 1024, arch.sm == 80 ? 2048 : 1536};
  return {99 * 1024, 1536};
}

}  // namespace lw::gemm
