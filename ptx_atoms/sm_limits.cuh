#pragma once

#include <lanewise/ptx_atoms/targets.cuh>

namespace lw {

inline constexpr int most_block_threads = 1024;

/// What one SM holds. The figures are those of the CUDA C++ Programming Guide, and of libcu++'s `arch_traits`.
struct SmLimits {
  static constexpr int registers = 65536;
  static constexpr int reserved_shared_bytes = 1024;  ///< For each block.
  static constexpr int quarters = 4;                  ///< Each has a scheduler and a tensor core.
  int shared_bytes_per_block;
  int threads;
  int blocks = 0;
};

LW_HD constexpr SmLimits limits_of(Arch arch) {
  if (arch.sm == 75) return {64 * 1024, 1024, 16};
  if (arch.sm < 80) return {96 * 1024, 2048, 32};
  if (arch.sm == 80) return {163 * 1024, 2048, 32};
  if (arch.sm == 87) return {163 * 1024, 1536, 16};
  if (is_one_of(arch.sm, 90, 100, 103)) return {227 * 1024, 2048, 32};
  if (arch.sm == 107) return {227 * 1024, 1024, 16};
  if (is_one_of(arch.sm, 101, 110)) return {227 * 1024, 1536, 24};
  return {99 * 1024, 1536, is_one_of(arch.sm, 86, 88) ? 16 : 24};
}

}  // namespace lw
