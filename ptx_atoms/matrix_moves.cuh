// The wrappers of ldmatrix, stmatrix and movmatrix.
#pragma once

#include <lanewise/ptx_atoms/instruction.cuh>

namespace lw {

#define LW_MATRIX_CUTS LW_CUT(D::size == 1), LW_CUT(D::size == 2), LW_CUT(D::size == 4), LW_OPCODE(F)

template <Form F>
  requires(F.family == Family::ldmatrix)
struct Instruction<F> {
  static constexpr Form form = F;
  using D = FragmentOf<F, Operand::d>;

  /// `row` is the 16-byte row that this lane names: see `address_lanes`.
  static LW_DEVICE void run(D& d, SharedAddress row) {
    Word words[4];
    asm volatile("%8 {%0%5,%1%6,%2,%3%7 */}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(row.value), LW_MATRIX_CUTS
                 : "memory");
#pragma unroll
    for (int i = 0; i < D::size; ++i) d.reg[i] = words[i];
  }
};

template <Form F>
  requires(F.family == Family::stmatrix)
struct Instruction<F> {
  static constexpr Form form = F;
  using D = FragmentOf<F, Operand::d>;

  /// `row` is the 16-byte row that this lane names: see `address_lanes`.
  static LW_DEVICE void run(SharedAddress row, const D& d) {
    Word words[4] = {};
    detail::copy_words(words, d);
    asm volatile("%8 [%4], {%0%5,%1%6,%2,%3%7 */};" ::"r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]),
                 "r"(row.value), LW_MATRIX_CUTS
                 : "memory");
  }
};

#undef LW_MATRIX_CUTS

template <Form F>
  requires(F.family == Family::movmatrix)
struct Instruction<F> {
  static constexpr Form form = F;
  using A = FragmentOf<F, Operand::a>;
  using D = FragmentOf<F, Operand::d>;

  static LW_DEVICE void run(D& d, const A& a) {
    asm volatile("%2 %0, %1;" : "=r"(d.reg[0]) : "r"(a.reg[0]), LW_OPCODE(F));
  }
};

}  // namespace lw
