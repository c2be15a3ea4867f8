// The wrapper of every cp.async form, and its groups.
#pragma once

#include <lanewise/ptx_atoms/cache_policy.cuh>
#include <lanewise/ptx_atoms/instruction.cuh>

namespace lw {

LW_DEVICE void cp_async_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits until at most `Pending` of this thread's committed groups are unfinished.
template <int Pending = 0>
LW_DEVICE void cp_async_wait() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/// Reads only this many bytes, and fills the rest of the copy with zeros.
struct SourceBytes {
  int value;
};

/// When set, reads nothing and fills the whole copy with zeros.
struct IgnoreSource {
  bool value;
};

template <Form F>
  requires(F.family == Family::cp_async)
struct Instruction<F> {
  static constexpr Form form = F;

  /// Copies `Count` elements. Both addresses are multiples of the copy's size.
  template <int Count = 1, class Element, class Policy = detail::NoPolicy>
  static LW_DEVICE void run(SharedAddress to, const Element* from, Policy policy = {}) {
    constexpr int bytes = Count * sizeof(Element);
    if constexpr (accepts<bytes, sizeof(Element), Policy>()) {
      asm volatile("%0 [%1], [%2], %3%4, %5%6;" ::LW_OPCODE(F), "r"(destination(to)), "l"(from), "n"(bytes),
                   LW_CUT(!F.cache_hint), "l"(policy.bits), LW_RESUME(!F.cache_hint)
                   : "memory");
    }
  }

  template <int Count = 1, class Element, class Policy = detail::NoPolicy>
  static LW_DEVICE void run(SharedAddress to, const Element* from, SourceBytes source, Policy policy = {}) {
    constexpr int bytes = Count * sizeof(Element);
    if constexpr (accepts<bytes, sizeof(Element), Policy>()) {
      asm volatile("%0 [%1], [%2], %3, %7%4, %5%6;" ::LW_OPCODE(F), "r"(destination(to)), "l"(from), "n"(bytes),
                   LW_CUT(!F.cache_hint), "l"(policy.bits), LW_RESUME(!F.cache_hint), "r"(source.value)
                   : "memory");
    }
  }

  template <int Count = 1, class Element, class Policy = detail::NoPolicy>
  static LW_DEVICE void run(SharedAddress to, const Element* from, IgnoreSource ignore, Policy policy = {}) {
    constexpr int bytes = Count * sizeof(Element);
    if constexpr (accepts<bytes, sizeof(Element), Policy>()) {
      asm volatile(
          "{\n.reg .pred ignore;\nsetp.ne.b32 ignore, %7, 0;\n%0 [%1], [%2], %3, ignore%4, %5%6;\n}" ::LW_OPCODE(F),
          "r"(destination(to)), "l"(from), "n"(bytes), LW_CUT(!F.cache_hint), "l"(policy.bits),
          LW_RESUME(!F.cache_hint), "r"(int{ignore.value})
          : "memory");
    }
  }

 private:
  /// For sm_90, ptxas 13.0 emits an illegal instruction where it folds a uniform register into the destination of a
  /// copy with a cache hint. A zero that it cannot see through keeps the address in an ordinary register.
  static LW_DEVICE Word destination(SharedAddress to) {
    Word this_lane = 0;
    Word lower_lanes = 0;
    if constexpr (F.cache_hint)
      asm("mov.u32 %0, %%lanemask_eq;\nmov.u32 %1, %%lanemask_lt;" : "=r"(this_lane), "=r"(lower_lanes));
    return to.value ^ (this_lane & lower_lanes);
  }

  template <int Bytes, int ElementBytes, class Policy>
  static LW_DEVICE constexpr bool accepts() {
    constexpr bool legal = copies(F, Bytes);
    if constexpr (F.cache == Cache::cg) {
      static_assert(legal, "cp.async.cg moves exactly 16 bytes: copy that many at once, or use cp.async.ca.");
    } else if constexpr (ElementBytes == 1) {
      static_assert(legal, "cp.async moves 4, 8 or 16 bytes: copy 4, 8 or 16 elements at once.");
    } else if constexpr (ElementBytes == 2) {
      static_assert(legal, "cp.async moves 4, 8 or 16 bytes: copy 2, 4 or 8 elements at once.");
    } else {
      static_assert(legal, "cp.async moves 4, 8 or 16 bytes: choose a count of elements that makes one of those.");
    }
    return detail::check_policy<F.cache_hint, Policy>() && legal;
  }
};

}  // namespace lw
