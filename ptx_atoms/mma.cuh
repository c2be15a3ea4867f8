// The wrapper of every mma.sync and mma.sp form.
#pragma once

#include <lanewise/ptx_atoms/instruction.cuh>

namespace lw {

// clang-format off
#define LW_MMA_OPERANDS(CONSTRAINT, words) \
  CONSTRAINT(words[0]), CONSTRAINT(words[1]), CONSTRAINT(words[2]), CONSTRAINT(words[3]), \
  CONSTRAINT(words[4]), CONSTRAINT(words[5]), CONSTRAINT(words[6]), CONSTRAINT(words[7])
#define LW_MMA_CUTS(Operand) \
  LW_CUT(Operand::size == 1), LW_CUT(Operand::size == 2), LW_CUT(Operand::size == 4), LW_CUT(Operand::size == 8)
#define LW_MMA(OUT, IN)                                                                                               \
  asm volatile("%48 {%0%32,%1%33,%2,%3%34,%4,%5,%6,%7%35 */}, {%8%36,%9%37,%10,%11%38,%12,%13,%14,%15%39 */}, "       \
               "{%16%40,%17%41,%18,%19%42,%20,%21,%22,%23%43 */}, {%24%44,%25%45,%26,%27%46,%28,%29,%30,%31%47 */}"   \
               "%49, %50, %51%52 %53, %54, {%55, %56}, %57, {%58, %59}%60;"                                           \
               : LW_MMA_OPERANDS(OUT, d_words)                                                                        \
               : LW_MMA_OPERANDS(IN, a_words), LW_MMA_OPERANDS(IN, b_words), LW_MMA_OPERANDS(IN, c_words),            \
                 LW_MMA_CUTS(D), LW_MMA_CUTS(A), LW_MMA_CUTS(B), LW_MMA_CUTS(C), LW_OPCODE(F),                        \
                 LW_CUT(!sparse), "r"(extras.metadata.reg[0]), "n"(selector), LW_RESUME(!sparse),                     \
                 LW_CUT(!scaled), "r"(extras.scale_a.reg[0]), "n"(byte_a), "n"(thread_a),                             \
                 "r"(extras.scale_b.reg[0]), "n"(byte_b), "n"(thread_b), LW_RESUME(!scaled))
// clang-format on

template <Form F>
  requires(F.family == Family::mma)
struct Instruction<F> : MultiplyTypes<F> {
  /// What sparse and block-scaled forms read beside A, B and C. A form ignores those that it does not have.
  struct Extras {
    FragmentOf<F, Operand::metadata> metadata;
    FragmentOf<F, Operand::scale_a> scale_a;
    FragmentOf<F, Operand::scale_b> scale_b;
  };

  /// d = a * b + c.
  template <Immediates I = Immediates{}, class D, class A, class B, class C>
  static LW_DEVICE void run(D& d, const A& a, const B& b, const C& c, const Extras& extras) {
    if constexpr (detail::check_types<F, I, D, A, B, C>()) {
      if constexpr (detail::check_geometry<F, Operand::a, A>() && detail::check_geometry<F, Operand::b, B>() &&
                    detail::check_geometry<F, Operand::c, C>() && detail::check_geometry<F, Operand::d, D>()) {
        issue<I>(d, a, b, c, extras);
      }
    }
  }

  template <class D, class A, class B, Type T, Geometry G>
  static LW_DEVICE void run(D& d, const A& a, const B& b, const Fragment<T, G>& c) {
    static_assert(!is_sparse(F) && !is_block_scaled(F), "This form needs its extras: run(d, a, b, c, {metadata}).");
    run(d, a, b, c, Extras{});
  }

  /// accumulator += a * b.
  template <class D, class A, class B>
  static LW_DEVICE void run(D& accumulator, const A& a, const B& b) {
    run(accumulator, a, b, accumulator);
  }

 private:
  template <Immediates I, class D, class A, class B, class C>
  static LW_DEVICE void issue(D& d, const A& a, const B& b, const C& c, const Extras& extras) {
    constexpr bool sparse = is_sparse(F);
    constexpr bool scaled = is_block_scaled(F);
    constexpr int selector = I.selector;
    constexpr int byte_a = I.scale_a.byte;
    constexpr int thread_a = I.scale_a.thread;
    constexpr int byte_b = I.scale_b.byte;
    constexpr int thread_b = I.scale_b.thread;
    using Bits = Register<F.d == Type::f64 ? Type::f64 : Type::none>;
    Bits d_words[8];
    Bits a_words[8] = {};
    Bits b_words[8] = {};
    Bits c_words[8] = {};
    detail::copy_words(a_words, a);
    detail::copy_words(b_words, b);
    detail::copy_words(c_words, c);
    if constexpr (F.d == Type::f64) {
      LW_MMA("=d", "d");
    } else {
      LW_MMA("=r", "r");
    }
#pragma unroll
    for (int i = 0; i < D::size; ++i) d.reg[i] = detail::bit_cast<Register<F.d>>(d_words[i]);
  }
};

#undef LW_MMA
#undef LW_MMA_CUTS
#undef LW_MMA_OPERANDS

}  // namespace lw
