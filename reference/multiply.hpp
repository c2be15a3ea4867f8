// A whole multiply on logical matrices.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include <lanewise/ptx_atoms/registers.cuh>
#include <lanewise/reference/architectures.hpp>

namespace lw::reference {

/// One instruction's operands, row-major, and matrix after matrix where it computes several products.
struct Matrices {
  std::vector<Bits> a;         ///< M x stored_k.
  std::vector<Bits> b;         ///< K x N.
  std::vector<Bits> c;         ///< M x N. Empty stands for zeros.
  std::vector<Bits> metadata;  ///< M x (K / sparse_chunk) entries of 4 bits.
  std::vector<Bits> scale_a;   ///< M x scales_per_row.
  std::vector<Bits> scale_b;   ///< scales_per_row x N.

  bool operator==(const Matrices&) const = default;
  /// `Operand::d` names `c`.
  std::vector<Bits>& operator[](Operand operand);
  const std::vector<Bits>& operator[](Operand operand) const;
};

/// The operands that a multiply can read.
inline constexpr Operand input_operands[] = {Operand::a,        Operand::b,       Operand::c,
                                             Operand::metadata, Operand::scale_a, Operand::scale_b};

/// The size of a logical operand.
struct Extent {
  int matrices = 0;
  int rows = 0;
  int cols = 0;

  bool operator==(const Extent&) const = default;
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(matrices) * rows * cols; }
  [[nodiscard]] std::size_t index(int row, int col, int matrix = 0) const {
    return (static_cast<std::size_t>(matrix) * rows + row) * cols + col;
  }
};

/// Empty where `form` has no such operand. Unlike `geometry`, it covers wgmma's B.
Extent extent(const Form& form, Operand operand);

/// Operands of the right sizes: zeros, with metadata that selects the first columns and scale factors of one.
Matrices zero_matrices(const Form& form);

/// Throws BadInput unless every operand has the size that `form` takes.
void require_sizes(const Form& form, const Matrices& operands);

/// D, M x N. Of the immediates only the negations matter here: the selectors choose among registers.
std::vector<Bits> multiply(const Form& form, const Numerics& numerics, const Matrices& operands,
                           const Immediates& immediates = {});

}  // namespace lw::reference

namespace lw::reference::detail {

inline constexpr int most_products = 256;

struct SumSchedule {
  std::array<int, most_products> order;  ///< Stored indices, in the order in which they are used.
  std::array<int, most_products> ends;   ///< Where in `order` each block ends.
  int blocks = 0;

  // NOLINTNEXTLINE(*-member-init): this runs once an instruction, and what is read has been written.
  SumSchedule(const Numerics& numerics, int products) {
    const int run = numerics.interleave;
    int used = 0;
    for (int pass = 0; pass < (run == 0 ? 1 : 2); ++pass) {
      const int first = used;
      for (int i = 0; i < products; ++i) {
        if (run == 0 || i / run % 2 == pass) order[used++] = i;
      }
      for (int start = first; start < used; start = ends[blocks++]) {
        ends[blocks] = start + std::min(numerics.block_size, used - start);
      }
    }
  }

  [[nodiscard]] int begin(int block) const { return block == 0 ? 0 : ends[block - 1]; }
};

/// The member of `Matrices` or `RawOperands` that holds `operand`. D is computed in C's place.
template <class Operands>
auto& member_for(Operands& all, Operand operand) {
  const std::array<decltype(&all.a), operand_count> members{&all.a,        &all.b,       &all.c,      &all.c,
                                                            &all.metadata, &all.scale_a, &all.scale_b};
  return *members[static_cast<int>(operand)];
}

}  // namespace lw::reference::detail
