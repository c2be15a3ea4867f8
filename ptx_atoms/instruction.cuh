// What the wrappers share: naming a form, putting its opcode into asm, and checking operand types.
#pragma once

#include <lanewise/ptx_atoms/parse.cuh>
#include <lanewise/ptx_atoms/registers.cuh>

namespace lw {

/// The wrapper of a form. Each family's header specialises it, and atoms.cuh includes them all.
template <Form F>
struct Instruction;

/// A wrapper, named by the string that the command line takes: `Atom<"m16n8k16.bf16">`.
template <Literal Name>
using Atom = Instruction<form_named<Name>()>;

/// What a multiply's wrapper says about itself.
template <Form F>
struct MultiplyTypes {
  static constexpr Form form = F;
  static constexpr int m = F.shape.m;
  static constexpr int n = F.shape.n;
  static constexpr int k = F.shape.k;
  using A = FragmentOf<F, Operand::a>;
  using B = FragmentOf<F, Operand::b>;
  using C = FragmentOf<F, Operand::c>;
  using D = FragmentOf<F, Operand::d>;
  using Metadata = FragmentOf<F, Operand::metadata>;
  using ScaleA = FragmentOf<F, Operand::scale_a>;
  using ScaleB = FragmentOf<F, Operand::scale_b>;
};

namespace detail {

template <Form F>
struct Opcode {
  static constexpr Text text = spell(F);
};

// An asm statement has a fixed list of operands, and text from a "C" operand cannot name them. So each wrapper lists
// the most that its family needs, and these open and close a PTX comment over those that a form does not have.
template <bool Active>
struct Comment {
  static constexpr char open[] = "";
  static constexpr char close[] = "";
};
template <>
struct Comment<true> {
  static constexpr char open[] = "/*";
  static constexpr char close[] = "*/";
};

template <Type Given, Type Expected>
LW_HD constexpr bool check_element_type() {
  static_assert(Given == Expected,
                "This operand's element type is not the form's. Convert the values, or pick the form for that type.");
  return Given == Expected;
}

/// Stops at the first wrong type, so that a mistake costs one diagnostic.
template <Form F, Immediates I, class D, class A, class B, class C>
LW_HD constexpr bool check_types() {
  static_assert(takes(F, I), "This form does not take that selector, negation or scale selector.");
  if constexpr (A::type != F.a) {
    return check_element_type<A::type, F.a>();
  } else if constexpr (B::type != F.b) {
    return check_element_type<B::type, F.b>();
  } else if constexpr (C::type != F.c) {
    return check_element_type<C::type, F.c>();
  } else {
    return check_element_type<D::type, F.d>();
  }
}

template <Form F, Operand Which, class Given>
LW_HD constexpr bool check_geometry() {
  constexpr bool same = Given::geometry == geometry(F, Which);
  static_assert(same, "This fragment has another operand's shape or layout. Use the form's own A, B, C or D type.");
  return same;
}

#ifdef __CUDACC__
template <class To, class From>
LW_DEVICE To bit_cast(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  memcpy(&result, &value, sizeof(To));
  return result;
}

template <class Bits, int Size, class Source>
LW_DEVICE void copy_words(Bits (&words)[Size], const Source& fragment) {
#pragma unroll
  for (int i = 0; i < Source::size; ++i) words[i] = bit_cast<Bits>(fragment.reg[i]);
}
#endif

}  // namespace detail

}  // namespace lw

#define LW_OPCODE(form) "C"(::lw::detail::AsmText<::lw::detail::Opcode<form>>::value)
#define LW_CUT(condition) "C"(::lw::detail::Comment<(condition)>::open)
#define LW_RESUME(condition) "C"(::lw::detail::Comment<(condition)>::close)
