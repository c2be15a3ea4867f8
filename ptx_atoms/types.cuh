// Element types, named as PTX names them.
#pragma once

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw {

// clang-format off
enum class Type : unsigned char {
  none, f16, bf16, tf32, f32, f64, e4m3, e5m2, e3m2, e2m3, e2m1, ue8m0, ue4m3, s8, u8, s4, u4, b1, s32, b8, b16
};
// clang-format on
inline constexpr int type_count = static_cast<int>(Type::b16) + 1;

struct TypeInfo {
  const char* name;
  int bits;           ///< Of the type's own encoding. A form may hold it in a wider container: see `container_bits`.
  int exponent_bits;  ///< 0 for integers and untyped bits.
  int fraction_bits;
  bool is_signed;
};

LW_HD constexpr TypeInfo info(Type type) {
  // clang-format off
  switch (type) {
    case Type::f16:   return {"f16",   16,  5, 10, true};
    case Type::bf16:  return {"bf16",  16,  8,  7, true};
    case Type::tf32:  return {"tf32",  32,  8, 10, true};
    case Type::f32:   return {"f32",   32,  8, 23, true};
    case Type::f64:   return {"f64",   64, 11, 52, true};
    case Type::e4m3:  return {"e4m3",   8,  4,  3, true};
    case Type::e5m2:  return {"e5m2",   8,  5,  2, true};
    case Type::e3m2:  return {"e3m2",   6,  3,  2, true};
    case Type::e2m3:  return {"e2m3",   6,  2,  3, true};
    case Type::e2m1:  return {"e2m1",   4,  2,  1, true};
    case Type::ue8m0: return {"ue8m0",  8,  8,  0, false};
    case Type::ue4m3: return {"ue4m3",  7,  4,  3, false};
    case Type::s8:    return {"s8",     8,  0,  0, true};
    case Type::u8:    return {"u8",     8,  0,  0, false};
    case Type::s4:    return {"s4",     4,  0,  0, true};
    case Type::u4:    return {"u4",     4,  0,  0, false};
    case Type::b1:    return {"b1",     1,  0,  0, false};
    case Type::s32:   return {"s32",   32,  0,  0, true};
    case Type::b8:    return {"b8",     8,  0,  0, false};
    case Type::b16:   return {"b16",   16,  0,  0, false};
    case Type::none:  break;
  }
  // clang-format on
  return {"", 0, 0, 0, false};
}

LW_HD constexpr const char* name(Type type) { return info(type).name; }
LW_HD constexpr int bits(Type type) { return info(type).bits; }
LW_HD constexpr bool is_float(Type type) { return info(type).exponent_bits > 0; }
LW_HD constexpr bool is_half(Type type) { return is_one_of(type, Type::f16, Type::bf16); }
LW_HD constexpr bool is_fp8(Type type) { return is_one_of(type, Type::e4m3, Type::e5m2); }
LW_HD constexpr bool is_fp6_or_fp4(Type type) { return is_one_of(type, Type::e3m2, Type::e2m3, Type::e2m1); }
LW_HD constexpr bool is_int8(Type type) { return is_one_of(type, Type::s8, Type::u8); }
LW_HD constexpr bool is_int4(Type type) { return is_one_of(type, Type::s4, Type::u4); }
LW_HD constexpr bool is_scale_type(Type type) { return is_one_of(type, Type::ue8m0, Type::ue4m3); }

/// The type that PTX calls the `size` characters at `text`, such as "bf16", or `Type::none`.
LW_HD constexpr Type find_type(const char* text, int size) {
  for (int i = 1; i < type_count; ++i) {
    const char* known = name(static_cast<Type>(i));
    int same = 0;
    while (same < size && known[same] != '\0' && known[same] == text[same]) ++same;
    if (same == size && known[same] == '\0') return static_cast<Type>(i);
  }
  return Type::none;
}

}  // namespace lw
