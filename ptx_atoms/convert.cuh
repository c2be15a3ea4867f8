// Conversions between accumulators and stored halves.
#pragma once

#include <lanewise/ptx_atoms/types.cuh>

namespace lw {

/// Two values, rounded to nearest even, as the slots of one register. From sm_80 on.
template <Type T>
LW_DEVICE Word pack(float low, float high) {
  static_assert(is_half(T), "pack makes pairs of f16 or bf16.");
  Word pair = 0;
  if constexpr (T == Type::f16) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
}

LW_DEVICE float f16_value(unsigned short bits) {
  float value = 0;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

}  // namespace lw
