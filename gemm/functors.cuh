// Ready-made elementwise operations. A functor of your own has the same shape: it takes floats, or doubles where D is
// f64 or s32, and returns one.
#pragma once

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw::gemm {
namespace detail {
LW_DEVICE float times_sigmoid(float x, float of) { return __fdividef(x, 1 + __expf(-of)); }
LW_DEVICE double times_sigmoid(double x, double of) { return x / (1 + exp(-of)); }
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
    return detail::times_sigmoid(x, x * (T(1.5957691216057307) + T(1.5957691216057307 * 0.044715) * x * x));
  }
};

struct Silu {
  template <class T>
  LW_DEVICE T operator()(T x) const {
    return detail::times_sigmoid(x, x);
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

}  // namespace lw::gemm
