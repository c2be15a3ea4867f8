// The wrappers of what Blackwell adds to TMA, and of cluster launch control.
#pragma once

#include <lanewise/ptx_atoms/bulk_copy.cuh>
#include <lanewise/ptx_atoms/tcgen05/instruction.cuh>

namespace lw::tcgen05 {

/// Four rows of a tensor, each from column `x` on. The tensor map's box is one row high.
struct RowsOrigin {
  int x;
  int y[4];
};

#define LW_COPY_HINT LW_CUT(!F.cache_hint), "l"(policy.bits), LW_RESUME(!F.cache_hint)
#define LW_COPY_ROWS "r"(at.x), "r"(at.y[0]), "r"(at.y[1]), "r"(at.y[2]), "r"(at.y[3])
#define LW_COPY_DELIVERY \
  "r"(delivery.barrier.address.value), LW_CUT(!F.multicast), "h"(delivery.block_mask), LW_RESUME(!F.multicast)

/// Under `.cta_group::2`, a load may report to a barrier in the other block of the pair.
template <Form F>
  requires(F.op == Op::tensor_copy)
struct Instruction<F> {
  static constexpr Form form = F;

  template <class Policy = lw::detail::NoPolicy>
  static LW_DEVICE void run(SharedAddress to, const TensorMap& from, BoxOrigin at, Delivery delivery,
                            Policy policy = {}) {
    check<FourRows::none, Policy>();
    asm volatile("%0 [%1], [%2, {%3, %4}], [%5]%6, %7%8 %9, %10%11;" ::LW_TCGEN05_OPCODE(F), "r"(to.value), "l"(&from),
                 "r"(at.x), "r"(at.y), LW_COPY_DELIVERY, LW_COPY_HINT
                 : "memory");
  }

  template <class Policy = lw::detail::NoPolicy>
  static LW_DEVICE void run(SharedAddress to, const TensorMap& from, RowsOrigin at, Delivery delivery,
                            Policy policy = {}) {
    check<FourRows::gather, Policy>();
    asm volatile("%0 [%1], [%2, {%3, %4, %5, %6, %7}], [%8]%9, %10%11 %12, %13%14;" ::LW_TCGEN05_OPCODE(F),
                 "r"(to.value), "l"(&from), LW_COPY_ROWS, LW_COPY_DELIVERY, LW_COPY_HINT
                 : "memory");
  }

  template <class Policy = lw::detail::NoPolicy>
  static LW_DEVICE void run(const TensorMap& to, RowsOrigin at, SharedAddress from, Policy policy = {}) {
    check<FourRows::scatter, Policy>();
    asm volatile("%0 [%1, {%2, %3, %4, %5, %6}], [%7]%8, %9%10;" ::LW_TCGEN05_OPCODE(F), "l"(&to), LW_COPY_ROWS,
                 "r"(from.value), LW_COPY_HINT
                 : "memory");
  }

 private:
  template <FourRows Given, class Policy>
  static LW_DEVICE void check() {
    static_assert(Given == F.four_rows,
                  "These arguments are another TMA copy's. The destination comes first; four rows take a RowsOrigin.");
    lw::detail::check_policy<F.cache_hint, Policy>();
  }
};

#undef LW_COPY_DELIVERY
#undef LW_COPY_ROWS
#undef LW_COPY_HINT

/// What `try_cancel` writes to shared memory. Only the two queries can read it.
struct alignas(16) CancelResponse {
  DoubleWord halves[2];
};

/// Claims a cluster that has not started. The response completes its 16 bytes on the barrier.
template <Form F>
  requires(F.op == Op::try_cancel)
struct Instruction<F> {
  static constexpr Form form = F;
  static LW_DEVICE void run(SharedAddress response, Barrier barrier) {
    asm volatile("%0 [%1], [%2];" ::LW_TCGEN05_OPCODE(F), "r"(response.value), "r"(barrier.address.value) : "memory");
  }
};

/// Whether a cluster was claimed. After a false answer, the block must not try again.
template <Form F>
  requires(F.op == Op::is_canceled)
struct Instruction<F> {
  static constexpr Form form = F;
  static LW_DEVICE bool run(CancelResponse response) {
    Word claimed = 0;
    asm("{\n.reg .b128 response;\n.reg .pred claimed;\nmov.b128 response, {%2, %3};\n"
        "%1 claimed, response;\nselp.b32 %0, 1, 0, claimed;\n}"
        : "=r"(claimed)
        : LW_TCGEN05_OPCODE(F), "l"(response.halves[0]), "l"(response.halves[1]));
    return claimed != 0;
  }
};

/// The index of the claimed cluster's first block.
template <Form F>
  requires(F.op == Op::first_block)
struct Instruction<F> {
  static constexpr Form form = F;
  static LW_DEVICE uint3 run(CancelResponse response) {
    uint3 block{};
    asm volatile("{\n.reg .b128 response;\nmov.b128 response, {%4, %5};\n%3 {%0, %1, %2, _}, response;\n}"
                 : "=r"(block.x), "=r"(block.y), "=r"(block.z)
                 : LW_TCGEN05_OPCODE(F), "l"(response.halves[0]), "l"(response.halves[1]));
    return block;
  }
};

}  // namespace lw::tcgen05
