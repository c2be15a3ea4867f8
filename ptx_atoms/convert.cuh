// Conversions between f32 and the narrower types that tensor cores read.
#pragma once

#include <lanewise/ptx_atoms/types.cuh>

namespace lw {

/// Two values, rounded to nearest even, as the slots of one register.
template <Type T>
LW_DEVICE Word pack(float low, float high) {
  static_assert(is_half(T), "pack makes pairs of f16 or bf16.");
  Word pair = 0;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  const auto narrow = [](float value) -> Word {
    const Word word = __float_as_uint(value);
    if constexpr (T == Type::bf16) return isnan(value) ? 0x7fff : (word + 0x7fff + (word >> 16 & 1)) >> 16;
    unsigned short bits = 0;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  };
  pair = narrow(low) | narrow(high) << 16;
#else
  if constexpr (T == Type::f16) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
#endif
  return pair;
}

LW_DEVICE float f16_value(unsigned short bits) {
  float value = 0;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

/// The nearest tf32. Ties go to even from sm_90 on, as TMA's do, and away from zero before. From sm_80 on.
LW_DEVICE Word round_to_tf32(float value) {
  Word bits = 0;
#if __CUDA_ARCH__ >= 900
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
#else
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
#endif
  return bits;
}

/// The types that `to_bits` and `from_bits` take.
LW_HD constexpr bool converts_to_f32(Type type) { return is_half(type) || is_fp8(type) || type == Type::tf32; }

/// The bits of the nearest `T`. An fp8 saturates, though an e5m2 keeps an infinity. fp8 needs sm_89.
template <Type T>
  requires(converts_to_f32(T))
LW_DEVICE Word to_bits(float value) {
  unsigned short bits = 0;
  if constexpr (T == Type::tf32) {
    return round_to_tf32(value);
  } else if constexpr (T == Type::f16) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  } else if constexpr (T == Type::bf16) {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  } else if constexpr (T == Type::e4m3) {
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(0.0F), "f"(value));
  } else {
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(0.0F), "f"(value));
    if (isinf(value)) ++bits;  // Infinity follows the largest finite value.
  }
  return bits;
}

/// The value that a tensor core reads from these bits.
template <Type T>
  requires(converts_to_f32(T))
LW_DEVICE float from_bits(Word bits) {
  if constexpr (T == Type::tf32) {
    return __uint_as_float(bits & 0xffffe000);
  } else if constexpr (T == Type::bf16) {
    return __uint_as_float(bits << 16);
  } else if constexpr (T == Type::e4m3) {
    Word halves = 0;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(static_cast<unsigned short>(bits)));
    return f16_value(static_cast<unsigned short>(halves));
  } else {
    return f16_value(static_cast<unsigned short>(T == Type::e5m2 ? bits << 8 : bits));
  }
}

}  // namespace lw
