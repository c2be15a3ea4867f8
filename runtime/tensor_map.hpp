#pragma once

#include <cstddef>

#include <lanewise/ptx_atoms/tensor_map.cuh>
#include <lanewise/ptx_atoms/types.cuh>

namespace lw::runtime {

/// A matrix in device memory, whose rows are contiguous, and the box that one TMA copy moves.
struct TensorMap2d {
  const void* base = nullptr;  ///< Aligned to 16 bytes.
  Type type = Type::none;      ///< Of 8, 16, 32 or 64 bits. With tf32, loads round to nearest even.
  std::size_t rows = 0;
  std::size_t cols = 0;
  std::size_t pitch_bytes = 0;  ///< A multiple of 16.
  int box_rows = 0;
  int box_cols = 0;
  int swizzle_bytes = 0;       ///< 32, 64 or 128; 16 or fewer for none.
  bool fill_nan = false;       ///< Loads outside the matrix give NaN rather than zero.
  int l2_promotion_bytes = 0;  ///< 0, 64, 128 or 256.
  bool is_integer = false;  ///< For a reduction, whose type the catalogue may lack. `type` then gives only the width.
  bool is_signed = false;
};

/// Throws BadInput with the first of TMA's rules that `tensor` breaks. Needs no GPU.
void check_rules(const TensorMap2d& tensor);

TensorMap encode(const TensorMap2d& tensor);

}  // namespace lw::runtime
