// The wrappers of cp.async.bulk and of 2-D TMA copies, and the instructions that order them.
#pragma once

#include <lanewise/ptx_atoms/cache_policy.cuh>
#include <lanewise/ptx_atoms/mbarrier.cuh>
#include <lanewise/ptx_atoms/tensor_map.cuh>

namespace lw {

/// Makes this thread's ordinary writes of shared memory visible to wgmma and bulk copies. A barrier must follow.
LW_DEVICE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

LW_DEVICE void bulk_commit() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

/// Waits until at most `Pending` of this thread's groups of stores are unfinished.
template <int Pending = 0>
LW_DEVICE void bulk_wait() {
  asm volatile("cp.async.bulk.wait_group %0;" ::"n"(Pending) : "memory");
}

/// Waits until at most `Pending` groups of stores are still reading shared memory.
template <int Pending = 0>
LW_DEVICE void bulk_wait_for_reads() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

LW_DEVICE void prefetch(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory"); }

/// A box's first element in its tensor. `x` counts along the contiguous dimension.
struct BoxOrigin {
  int x;
  int y;
};

/// Where a load reports its bytes. A multicast writes, and reports, at the same offsets in each block of the mask.
struct Delivery {
  Barrier barrier;
  unsigned short block_mask = 0;
};

#define LW_BULK_HINT LW_CUT(!F.cache_hint), "l"(policy.bits), LW_RESUME(!F.cache_hint)
#define LW_BULK_DELIVERY \
  "r"(delivery.barrier.address.value), LW_CUT(!F.multicast), "h"(delivery.block_mask), LW_RESUME(!F.multicast)

/// Addresses and sizes are multiples of 16 bytes, and a box's place in shared memory of 128.
template <Form F>
  requires(F.family == Family::bulk_copy)
struct Instruction<F> {
  static constexpr Form form = F;

  template <class Policy = detail::NoPolicy>
  static LW_DEVICE void run(SharedAddress to, const void* from, int bytes, Delivery delivery, Policy policy = {}) {
    check<Direction::load, 0, Policy>();
    asm volatile("%0 [%1], [%2], %3, [%4]%5, %6%7 %8, %9%10;" ::LW_OPCODE(F), "r"(to.value), "l"(from), "r"(bytes),
                 LW_BULK_DELIVERY, LW_BULK_HINT
                 : "memory");
  }

  template <class Policy = detail::NoPolicy>
  static LW_DEVICE void run(void* to, SharedAddress from, int bytes, Policy policy = {}) {
    check<Direction::store, 0, Policy>();
    asm volatile("%0 [%1], [%2], %3%4, %5%6;" ::LW_OPCODE(F), "l"(to), "r"(from.value), "r"(bytes), LW_BULK_HINT
                 : "memory");
  }

  template <class Policy = detail::NoPolicy>
  static LW_DEVICE void run(SharedAddress to, const TensorMap& from, BoxOrigin at, Delivery delivery,
                            Policy policy = {}) {
    check<Direction::load, 2, Policy>();
    asm volatile("%0 [%1], [%2, {%3, %4}], [%5]%6, %7%8 %9, %10%11;" ::LW_OPCODE(F), "r"(to.value), "l"(&from),
                 "r"(at.x), "r"(at.y), LW_BULK_DELIVERY, LW_BULK_HINT
                 : "memory");
  }

  template <class Policy = detail::NoPolicy>
  static LW_DEVICE void run(const TensorMap& to, BoxOrigin at, SharedAddress from, Policy policy = {}) {
    check<Direction::store, 2, Policy>();
    asm volatile("%0 [%1, {%2, %3}], [%4]%5, %6%7;" ::LW_OPCODE(F), "l"(&to), "r"(at.x), "r"(at.y), "r"(from.value),
                 LW_BULK_HINT
                 : "memory");
  }

 private:
  template <Direction Given, int Rank, class Policy>
  static LW_DEVICE void check() {
    static_assert(Given == F.direction && Rank == F.tensor_rank,
                  "These arguments are another bulk copy's. The destination comes first; .tensor takes a TensorMap.");
    detail::check_policy<F.cache_hint, Policy>();
  }
};

#undef LW_BULK_DELIVERY
#undef LW_BULK_HINT

}  // namespace lw
