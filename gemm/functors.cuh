// Ready-made elementwise operations. A functor of your own has the same shape: it takes floats, or doubles where D is
// f64 or s32, and returns one.
#pragma once

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::gemm {
namespace detail {
inline constexpr double log2_e = 1.4426950408889634;  // NOLINT(modernize-use-std-numbers): NVRTC has no <numbers>.

/// x / (1 + 2^power). The bare instructions skip the care for subnormals, which adding 1 makes needless.
LW_DEVICE float damped(float x, float power) {
  float factor = 0;
  asm("ex2.approx.ftz.f32 %0, %1;\nadd.f32 %0, %0, 1.0;\nrcp.approx.ftz.f32 %0, %0;" : "=f"(factor) : "f"(power));
  return x * factor;
}
LW_DEVICE double damped(double x, double power) { return x / (1 + exp2(power)); }
}  // namespace detail

struct Identity {
  template <class T>
  LW_DEVICE T operator()(T x) const {
    return x;
  }
};

/// NaN stays NaN.
struct Relu {
  template <class T>
  LW_DEVICE T operator()(T x) const {
    return x < 0 ? T{0} : x;
  }
};

struct Gelu {
  template <class T>
  LW_DEVICE T operator()(T x) const {
    return T{0.5} * x * (1 + erf(x * T(0.70710678118654752)));
  }
};

/// Hendrycks and Gimpel's approximation, x/2·(1 + tanh u), written as x·sigmoid(2u).
struct GeluTanh {
  template <class T>
  LW_DEVICE T operator()(T x) const {
    constexpr double slope = -1.5957691216057307 * detail::log2_e;
    return detail::damped(x, x * (T(slope) + T(slope * 0.044715) * (x * x)));
  }
};

struct Silu {
  template <class T>
  LW_DEVICE T operator()(T x) const {
    return detail::damped(x, x * T(-detail::log2_e));
  }
};

/// Adds its arguments from the left.
struct Add {
  template <class... T>
  LW_DEVICE auto operator()(T... x) const {
    return (... + x);
  }
};

/// `Then` of the sum plus the first input, and of any other inputs.
template <class Then>
struct AddBias {
  template <class T, class... Rest>
  LW_DEVICE T operator()(T x, T bias, Rest... rest) const {
    return Then{}(x + bias, rest...);
  }
};

/// `First` of the sum, plus the input.
template <class First>
struct AddResidual {
  template <class T>
  LW_DEVICE T operator()(T x, T residual) const {
    return First{}(x) + residual;
  }
};

/// Whether a functor may be given any bits at all, as it has no effect but its result.
template <class Functor>
inline constexpr bool is_pure = is_same<Functor, Identity> || is_same<Functor, Relu> || is_same<Functor, Gelu> ||
                                is_same<Functor, GeluTanh> || is_same<Functor, Silu>;
template <class Then>
inline constexpr bool is_pure<AddBias<Then>> = is_pure<Then>;
template <class First>
inline constexpr bool is_pure<AddResidual<First>> = is_pure<First>;

/// Whether a pure functor branches on its argument, which must then not be made of unwritten shared memory.
template <class Functor>
inline constexpr bool branches = is_same<Functor, Gelu>;
template <class Then>
inline constexpr bool branches<AddBias<Then>> = branches<Then>;
template <class First>
inline constexpr bool branches<AddResidual<First>> = branches<First>;

}  // namespace lw::gemm
