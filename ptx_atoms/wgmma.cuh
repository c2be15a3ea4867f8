// The wrapper of every wgmma form, and the instructions that order it.
#pragma once

#include <lanewise/ptx_atoms/instruction.cuh>

namespace lw {

/// Orders earlier writes of registers before the wgmma instructions that follow.
LW_DEVICE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

LW_DEVICE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits until at most `Pending` committed groups are unfinished.
template <int Pending = 0>
LW_DEVICE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// Keeps the compiler from moving uses of `fragment` across this point. It does not know that wgmma is asynchronous,
/// so pin the accumulator before `wgmma_fence` and after `wgmma_wait`.
template <Type T, Geometry G>
LW_DEVICE void pin(Fragment<T, G>& fragment) {
#pragma unroll
  for (int i = 0; i < Fragment<T, G>::size; ++i) {
    if constexpr (T == Type::f32) {
      asm volatile("" : "+f"(fragment.reg[i])::"memory");
    } else {
      asm volatile("" : "+r"(fragment.reg[i])::"memory");
    }
  }
}

namespace detail {

template <class A>
inline constexpr bool in_shared_memory = false;
template <Type T, Major M>
inline constexpr bool in_shared_memory<SharedOperand<T, M>> = true;

template <class Source>
inline constexpr bool is_transposed = false;
template <Type T>
inline constexpr bool is_transposed<SharedOperand<T, Major::mn>> = true;

/// The immediates that follow scale-d.
template <Form F, Immediates I, class A, class B>
struct WgmmaTail {
  static constexpr Text text = [] {
    Text tail;
    if (can_negate(F)) tail << (I.negate_a ? ", -1" : ", 1") << (I.negate_b ? ", -1" : ", 1");
    if (can_transpose(F) && in_shared_memory<A>) tail << ", " << int{is_transposed<A>};
    if (can_transpose(F)) tail << ", " << int{is_transposed<B>};
    return tail << ";";
  }();
};

}  // namespace detail

// After the first two, each pair of accumulator operands, and the operand that may cut the list off before it.
// clang-format off
#define LW_WGMMA_PAIRS(X) \
  X(2,3,129) X(4,5,130) X(6,7,131) X(8,9,132) X(10,11,133) X(12,13,134) X(14,15,135) X(16,17,136) X(18,19,137) \
  X(20,21,138) X(22,23,139) X(24,25,140) X(26,27,141) X(28,29,142) X(30,31,143) X(32,33,144) X(34,35,145) \
  X(36,37,146) X(38,39,147) X(40,41,148) X(42,43,149) X(44,45,150) X(46,47,151) X(48,49,152) X(50,51,153) \
  X(52,53,154) X(54,55,155) X(56,57,156) X(58,59,157) X(60,61,158) X(62,63,159) X(64,65,160) X(66,67,161) \
  X(68,69,162) X(70,71,163) X(72,73,164) X(74,75,165) X(76,77,166) X(78,79,167) X(80,81,168) X(82,83,169) \
  X(84,85,170) X(86,87,171) X(88,89,172) X(90,91,173) X(92,93,174) X(94,95,175) X(96,97,176) X(98,99,177) \
  X(100,101,178) X(102,103,179) X(104,105,180) X(106,107,181) X(108,109,182) X(110,111,183) X(112,113,184) \
  X(114,115,185) X(116,117,186) X(118,119,187) X(120,121,188) X(122,123,189) X(124,125,190) X(126,127,191)
#define LW_WGMMA_TEXT(first, second, cut) "%" #cut ",%" #first ",%" #second
#define LW_WGMMA_REGISTER(index) (*(index < D::size ? &d.reg[index % D::size] : &surplus))
#define LW_WGMMA_FLOATS(first, second, cut) , "+f" LW_WGMMA_REGISTER(first), "+f" LW_WGMMA_REGISTER(second)
#define LW_WGMMA_WORDS(first, second, cut) , "+r" LW_WGMMA_REGISTER(first), "+r" LW_WGMMA_REGISTER(second)
#define LW_WGMMA_CUT(first, second, cut) LW_CUT(D::size == first),
#define LW_WGMMA(CONSTRAINT, PAIR)                                                                                    \
  asm volatile("{\n.reg .pred accumulate;\nsetp.ne.b32 accumulate, %207, 0;\n"                                        \
               "%128 {%0,%1" LW_WGMMA_PAIRS(LW_WGMMA_TEXT) "%192 */}, "                                               \
               "%193{%194,%195,%196,%197}%198 %199%200%201, %202%203, %204, %205%206, accumulate%208\n}"              \
               : CONSTRAINT(d.reg[0]), CONSTRAINT(d.reg[1]) LW_WGMMA_PAIRS(PAIR)                                      \
               : LW_OPCODE(F), LW_WGMMA_PAIRS(LW_WGMMA_CUT) LW_CUT(D::size == 128),                                   \
                 LW_CUT(shared_a), "r"(a_words[0]), "r"(a_words[1]), "r"(a_words[2]), "r"(a_words[3]),                \
                 LW_RESUME(shared_a), LW_CUT(!shared_a), "l"(a_descriptor), LW_RESUME(!shared_a), "l"(b.descriptor),  \
                 LW_CUT(!sparse), "r"(metadata), "n"(selector), LW_RESUME(!sparse), "r"(int{accumulate}),             \
                 "C"(detail::AsmText<detail::WgmmaTail<F, I, A, B>>::value)                                           \
               : "memory")
// clang-format on

/// `A` is a register fragment or a `SharedOperand`, and `B` a `SharedOperand`. A run only issues the instruction:
/// put `wgmma_fence` before a group of them, and `wgmma_commit` and `wgmma_wait` after.
template <Form F>
  requires(F.family == Family::wgmma)
struct Instruction<F> : MultiplyTypes<F> {
  using D = FragmentOf<F, Operand::d>;
  using Metadata = FragmentOf<F, Operand::metadata>;

  /// d = a * b + d, or a * b without `accumulate`.
  template <Immediates I = Immediates{}, class Accumulator, class A, class B>
  static LW_DEVICE void run(Accumulator& d, const A& a, const B& b, bool accumulate = true) {
    static_assert(!is_sparse(F), "A sparse form needs metadata: run(d, a, b, metadata).");
    if constexpr (accepts<I, Accumulator, A, B>()) issue<I>(d, a, b, 0, accumulate);
  }

  template <Immediates I = Immediates{}, class Accumulator, class A, class B>
  static LW_DEVICE void run(Accumulator& d, const A& a, const B& b, Metadata metadata, bool accumulate = true) {
    static_assert(is_sparse(F), "A dense form takes no metadata: run(d, a, b).");
    if constexpr (accepts<I, Accumulator, A, B>()) issue<I>(d, a, b, metadata.reg[0], accumulate);
  }

 private:
  template <Immediates I, class Accumulator, class A, class B>
  static LW_DEVICE constexpr bool accepts() {
    constexpr bool transposes = detail::is_transposed<A> || detail::is_transposed<B>;
    static_assert(detail::in_shared_memory<B>, "wgmma reads B from shared memory: pass describe<Operand::b>(view).");
    static_assert(!transposes || can_transpose(F), "Only f16 and bf16 tiles can be MN-major: make k contiguous.");
    if constexpr (!detail::check_types<F, I, Accumulator, A, B, Accumulator>()) {
      return false;
    } else if constexpr (detail::in_shared_memory<A>) {
      return detail::in_shared_memory<B> && detail::check_geometry<F, Operand::d, Accumulator>();
    } else {
      return detail::in_shared_memory<B> && detail::check_geometry<F, Operand::d, Accumulator>() &&
             detail::check_geometry<F, Operand::a, A>();
    }
  }

  template <Immediates I, class A, class B>
  static LW_DEVICE void issue(D& d, const A& a, const B& b, Word metadata, bool accumulate) {
    constexpr bool shared_a = detail::in_shared_memory<A>;
    constexpr bool sparse = is_sparse(F);
    constexpr int selector = I.selector;
    Word a_words[4] = {};
    DoubleWord a_descriptor = 0;
    if constexpr (shared_a) {
      a_descriptor = a.descriptor;
    } else {
      detail::copy_words(a_words, a);
    }
    // Floats stay in float registers: a move between wgmma instructions would make ptxas serialise them.
    Register<F.d> surplus{};
    if constexpr (F.d == Type::f32) {
      LW_WGMMA("+f", LW_WGMMA_FLOATS);
    } else {
      LW_WGMMA("+r", LW_WGMMA_WORDS);
    }
  }
};

#undef LW_WGMMA
#undef LW_WGMMA_CUT
#undef LW_WGMMA_WORDS
#undef LW_WGMMA_FLOATS
#undef LW_WGMMA_REGISTER
#undef LW_WGMMA_TEXT
#undef LW_WGMMA_PAIRS

}  // namespace lw
