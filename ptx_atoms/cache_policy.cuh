// Hints to L2: the operand that `.L2::cache_hint` forms take, and prefetching.
#pragma once

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw {

struct CachePolicy {
  DoubleWord bits = 0;

  /// For data that is read once.
  static LW_DEVICE CachePolicy evict_first() {
    CachePolicy policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy.bits));
    return policy;
  }

  /// For data that is read again and again.
  static LW_DEVICE CachePolicy evict_last() {
    CachePolicy policy;
    asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy.bits));
    return policy;
  }

  /// What sm_90 uses for a load with no hint, as CUTLASS's EVICT_NORMAL records it. createpolicy's evict_normal
  /// differs: it stops neighbouring SMs' reads of one line from being merged on their way to L2.
  static LW_DEVICE CachePolicy sm90_unhinted() { return {0x1000'0000'0000'0000}; }
};

/// Starts the cache line that holds `address` on its way into L2.
LW_DEVICE void prefetch_line(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

namespace detail {

struct NoPolicy {
  static constexpr DoubleWord bits = 0;
};

template <bool Hinted, class Policy>
LW_DEVICE constexpr bool check_policy() {
  static_assert(Hinted == is_same<Policy, CachePolicy>, "Pass a CachePolicy to an .L2::cache_hint form, and no other.");
  return true;
}

}  // namespace detail
}  // namespace lw
