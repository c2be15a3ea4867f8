#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <lanewise/gemm/params.cuh>
#include <lanewise/ptx_atoms/registers.cuh>

namespace lw::gemm {

/// D = A·B, where A is m x k, B is k x n, and D is m x n with n contiguous. Sums are kept in f32.
struct Problem {
  int m = 0;
  int n = 0;
  int k = 0;
  Type type = Type::bf16;      ///< Of A, B and D: bf16 or f16.
  Order a_order = Order::row;  ///< `row` has k contiguous.
  Order b_order = Order::col;  ///< `col` has k contiguous.
  std::int64_t lda = 0;        ///< Elements from one line of A to the next; 0 for no gap.
  std::int64_t ldb = 0;
  std::int64_t ldd = 0;
  int alignment = 16;  ///< Bytes that all three pointers will be multiples of.

  [[nodiscard]] double flops() const { return 2.0 * m * n * k; }
};

/// The largest m, n or k. It leaves room for a tile to overhang without overflowing an int.
inline constexpr int largest_extent = (1 << 30) - 1;

/// Device pointers. The kernels only read `a` and `b`.
struct Arguments {
  const void* a = nullptr;
  const void* b = nullptr;
  void* d = nullptr;
  void* workspace = nullptr;  ///< Aligned to 16 bytes. Runs that may overlap need one each.
};

/// Throws BadInput.
void validate(const Problem& problem);

/// Sets the orders from two letters, such as "tn": for A, t has k contiguous; for B, n has. Throws BadInput.
void set_layout(Problem& problem, std::string_view letters);
std::string layout_name(Order a_order, Order b_order);

/// How operand a, b or d lies in memory.
GlobalMatrix matrix_of(const Problem& problem, Operand operand, const void* data = nullptr);
/// Its lines times its pitch.
std::size_t bytes_of(const GlobalMatrix& matrix);
/// Whether each of the operand's lines is whole 16-byte chunks, as cp.async and TMA want.
bool is_aligned(const Problem& problem, Operand operand);

}  // namespace lw::gemm
