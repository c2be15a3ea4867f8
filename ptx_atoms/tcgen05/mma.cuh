// The wrapper of every tcgen05.mma.
#pragma once

#include <lanewise/ptx_atoms/tcgen05/instruction.cuh>
#include <lanewise/ptx_atoms/tcgen05/instruction_descriptor.cuh>

namespace lw::tcgen05 {

/// What a sparse or block-scaled mma also reads from tensor memory.
struct Extras {
  TensorAddress metadata{};
  TensorAddress scale_a{};
  TensorAddress scale_b{};
};

/// A bit for each lane of tensor memory that keeps its old D. One block uses four words, and a pair eight.
struct KeptLanes {
  Word words[8];
};

/// The descriptor of the columns of B that count as zero under `.ws`.
struct ZeroColumns {
  DoubleWord descriptor;
};

namespace detail {

struct NoMask {};

template <class Source>
inline constexpr Major major_of = Source::major;
template <>
inline constexpr Major major_of<TensorAddress> = Major::k;

template <class Source, Type Expected>
inline constexpr bool holds = false;
template <Type T, Major M, Type Expected>
inline constexpr bool holds<SharedOperand<T, M>, Expected> = T == Expected;

LW_HD constexpr Options with_majors(Options options, Major a, Major b) {
  options.a_major = a;
  options.b_major = b;
  return options;
}

}  // namespace detail

/// One thread issues it, for both blocks of a pair. D is ready once a later `commit` by that thread has arrived.
/// `DShift` scales D by 2^-DShift before the products are added.
template <Form F>
  requires(F.op == Op::mma)
struct Instruction<F> {
  static constexpr Form form = F;
  static constexpr int m = F.product.shape.m;
  static constexpr int n = F.product.shape.n;
  static constexpr int k = F.product.shape.k;

  /// d = a * b + d, or a * b without `accumulate`. `a` is a `SharedOperand` or a `TensorAddress`, and the operands'
  /// types say which index is contiguous.
  template <Options O = Options{}, int DShift = 0, class A, class B, class Mask = detail::NoMask>
  static LW_DEVICE void run(TensorAddress d, A a, B b, bool accumulate, Extras extras = {}, Mask mask = {}) {
    constexpr bool types_fit =
        (is_same<A, TensorAddress> || detail::holds<A, F.product.a>) && detail::holds<B, F.product.b>;
    static_assert(has_product(F), "Name the shape and types too, or give run_described an instruction descriptor.");
    static_assert(!has_product(F) || types_fit, "A and B are tcgen05::describe<Operand>(view) of the form's types.");
    if constexpr (types_fit) {
      constexpr Options options = detail::with_majors(O, detail::major_of<A>, detail::major_of<B>);
      require_legal<broken_rule(F, options)>();
      constexpr Word descriptor = instruction_descriptor(F, options);
      if constexpr (is_same<A, TensorAddress>) {
        run_described<DShift>(d, a, b.descriptor, descriptor, accumulate, extras, mask);
      } else {
        run_described<DShift>(d, a.descriptor, b.descriptor, descriptor, accumulate, extras, mask);
      }
    }
  }

  /// The same with descriptors as plain words, which nothing checks. `a` is a `DoubleWord` or a `TensorAddress`.
  template <int DShift = 0, class A, class Mask = detail::NoMask>
  static LW_DEVICE void run_described(TensorAddress d, A a, DoubleWord b, Word descriptor, bool accumulate,
                                      Extras extras = {}, Mask mask = {}) {
    constexpr bool shared_a = !is_same<A, TensorAddress>;
    constexpr bool keeps = is_same<Mask, KeptLanes>;
    constexpr bool zeroes = is_same<Mask, ZeroColumns>;
    static_assert(!shared_a || !F.shifts_a, ".ashift needs A in tensor memory.");
    static_assert(!keeps || !(F.block_scale || F.weight_stationary), "Neither .block_scale nor .ws takes KeptLanes.");
    static_assert(!zeroes || F.weight_stationary, "Only .ws takes ZeroColumns.");
    static_assert(DShift == 0 || (can_scale_d(F) && DShift > 0 && DShift <= most_d_shift),
                  "Only kind::f16 and kind::tf32, without .ws, scale D, by a shift of up to 15.");
    Word a_address = 0;
    DoubleWord a_descriptor = 0;
    if constexpr (shared_a) {
      a_descriptor = a;
    } else {
      a_address = a.value;
    }
    KeptLanes kept{};
    ZeroColumns zero{};
    if constexpr (keeps) kept = mask;
    if constexpr (zeroes) zero = mask;
    constexpr bool one_mask = keeps && F.cta_group == 1;
    constexpr bool two_masks = keeps && F.cta_group == 2;
    asm volatile(
        "{\n.reg .pred accumulate;\nsetp.ne.b32 accumulate, %1, 0;\n"
        "%0 [%2], %3 [%4]%5 %6%7%8, %9%10, [%11]%12, %13"
        "%14, {%15,%16,%17,%18}%19 %20, {%15,%16,%17,%18,%21,%22,%23,%24}%25"
        " %26, [%27], [%28]%29, accumulate%30, %31%32 %33, %34%35;\n}" ::LW_TCGEN05_OPCODE(F),
        "r"(int{accumulate}), "r"(d.value), LW_CUT(shared_a), "r"(a_address), LW_RESUME(shared_a), LW_CUT(!shared_a),
        "l"(a_descriptor), LW_RESUME(!shared_a), "l"(b), LW_CUT(!F.sparse), "r"(extras.metadata.value),
        LW_RESUME(!F.sparse), "r"(descriptor), LW_CUT(!one_mask), "r"(kept.words[0]), "r"(kept.words[1]),
        "r"(kept.words[2]), "r"(kept.words[3]), LW_RESUME(!one_mask), LW_CUT(!two_masks), "r"(kept.words[4]),
        "r"(kept.words[5]), "r"(kept.words[6]), "r"(kept.words[7]), LW_RESUME(!two_masks), LW_CUT(!F.block_scale),
        "r"(extras.scale_a.value), "r"(extras.scale_b.value), LW_RESUME(!F.block_scale), LW_CUT(DShift == 0),
        "n"(DShift), LW_RESUME(DShift == 0), LW_CUT(!zeroes), "l"(zero.descriptor), LW_RESUME(!zeroes)
        : "memory");
  }
};

}  // namespace lw::tcgen05
