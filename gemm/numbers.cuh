// Elements in memory, and the values that epilogues and combiners compute with.
#pragma once

#include <lanewise/gemm/config/memory.cuh>
#include <lanewise/ptx_atoms/convert.cuh>

namespace lw::gemm {
namespace detail {
template <Type T>
struct StoredAs {
  using Value = Register<T>;
};
template <Type T>
  requires(is_half(T))
struct StoredAs<T> {
  using Value = unsigned short;
};
}  // namespace detail

/// An element of one of the output types.
template <Type T>
using Stored = typename detail::StoredAs<T>::Value;

/// Neighbouring elements that move as one.
template <class Element, int Count>
struct alignas(sizeof(Element) * Count < chunk_bytes ? sizeof(Element) * Count : chunk_bytes) Vector {
  Element element[Count];
};

template <Type T>
LW_DEVICE auto value_of(Stored<T> element) {
  if constexpr (T == Type::bf16) {
    return __uint_as_float(Word{element} << 16);
  } else if constexpr (T == Type::f16) {
    return f16_value(element);
  } else {
    return element;
  }
}

/// The compiler may not fuse this with an addition, which would make the last bit depend on the kernel.
LW_DEVICE float rounded_product(float a, float b) { return __fmul_rn(a, b); }
LW_DEVICE double rounded_product(double a, double b) { return __dmul_rn(a, b); }

/// To nearest even. s32 saturates.
template <Type T, class Value>
LW_DEVICE Stored<T> rounded(Value value) {
  if constexpr (is_half(T)) {
    return static_cast<Stored<T>>(pack<T>(static_cast<float>(value), 0));
  } else if constexpr (T == Type::s32 && !is_same<Value, int>) {
    return __double2int_rn(value);
  } else {
    return static_cast<Stored<T>>(value);
  }
}

}  // namespace lw::gemm
