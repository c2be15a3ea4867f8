// The host's own IEEE arithmetic, under a chosen rounding.
#pragma once

#include <cfenv>
#include <cmath>

#include <lanewise/ptx_atoms/form.cuh>

namespace lw::reference::detail {

constexpr bool is_nearest(Rounding rounding) { return is_one_of(rounding, Rounding::unspecified, Rounding::rn); }

/// Sets this thread's rounding for a scope. The compiler does not know that arithmetic depends on it, so what is
/// computed inside must pass through volatile variables or a call that cannot be inlined.
class HostRounding {
 public:
  explicit HostRounding(Rounding rounding) : changed_(!is_nearest(rounding)) {
    if (!changed_) return;
    std::fesetround(rounding == Rounding::rz ? FE_TOWARDZERO : rounding == Rounding::rm ? FE_DOWNWARD : FE_UPWARD);
  }
  ~HostRounding() {
    if (changed_) std::fesetround(FE_TONEAREST);
  }
  HostRounding(const HostRounding&) = delete;
  HostRounding& operator=(const HostRounding&) = delete;

 private:
  bool changed_;
};

inline double host_fma(double a, double b, double c, Rounding rounding) {
  const HostRounding scope(rounding);
  const volatile double addend = c;
  const volatile double result = std::fma(a, b, addend);
  return result;
}

}  // namespace lw::reference::detail
