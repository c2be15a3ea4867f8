// What tcgen05's wrappers share, and the instructions that order the others.
#pragma once

#include <lanewise/ptx_atoms/mbarrier.cuh>
#include <lanewise/ptx_atoms/tcgen05/parse.cuh>

namespace lw::tcgen05 {

/// The wrapper of a form. atoms.cuh includes every specialisation.
template <Form F>
struct Instruction;

/// A wrapper, named by the string that the command line takes: `Atom<"tcgen05.mma.m128n256k16.bf16">`.
template <Literal Name>
using Atom = Instruction<form_named<Name>()>;

namespace detail {
template <Form F>
struct Opcode {
  static constexpr Text text = spell(F);
};
}  // namespace detail

#define LW_TCGEN05_OPCODE(form) "C"(::lw::detail::AsmText<::lw::tcgen05::detail::Opcode<form>>::value)

template <Form F>
  requires(is_one_of(F.op, Op::relinquish, Op::wait_ld, Op::wait_st, Op::fence_before, Op::fence_after))
struct Instruction<F> {
  static constexpr Form form = F;
  static LW_DEVICE void run() { asm volatile("%0;" ::LW_TCGEN05_OPCODE(F) : "memory"); }
};

/// One thread issues it. The barrier gets one arrival once that thread's earlier mma, cp and shift are over.
template <Form F>
  requires(F.op == Op::commit)
struct Instruction<F> {
  static constexpr Form form = F;

  static LW_DEVICE void run(Barrier barrier) {
    static_assert(!F.multicast, "A multicast needs its mask of blocks: run(barrier, block_mask).");
    asm volatile("%0 [%1];" ::LW_TCGEN05_OPCODE(F), "r"(barrier.address.value) : "memory");
  }

  static LW_DEVICE void run(Barrier barrier, unsigned short block_mask) {
    static_assert(F.multicast, "Only a .multicast::cluster form takes a mask of blocks.");
    asm volatile("%0 [%1], %2;" ::LW_TCGEN05_OPCODE(F), "r"(barrier.address.value), "h"(block_mask) : "memory");
  }
};

/// A warp waits until its loads have read tensor memory.
LW_DEVICE void wait_for_loads() { Instruction<Form{.op = Op::wait_ld}>::run(); }
/// A warp waits until its stores have written tensor memory.
LW_DEVICE void wait_for_stores() { Instruction<Form{.op = Op::wait_st}>::run(); }
/// Goes before the barrier at which a thread hands tensor memory over.
LW_DEVICE void fence_before_sync() { Instruction<Form{.op = Op::fence_before}>::run(); }
/// Goes after the barrier at which a thread takes tensor memory over.
LW_DEVICE void fence_after_sync() { Instruction<Form{.op = Op::fence_after}>::run(); }

}  // namespace lw::tcgen05
