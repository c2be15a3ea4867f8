// The element types that the GEMM takes, sums in and gives.
#pragma once

#include <lanewise/ptx_atoms/rules.cuh>

namespace lw::gemm {

inline constexpr Type input_types[] = {Type::bf16, Type::f16, Type::tf32, Type::e4m3,
                                       Type::e5m2, Type::s8,  Type::f64,  Type::f32};
inline constexpr Type output_types[] = {Type::bf16, Type::f16, Type::f32, Type::s32, Type::f64};

namespace detail {
inline constexpr DoubleWord input_mask = [] {
  DoubleWord mask = 0;
  for (const Type type : input_types) mask |= DoubleWord{1} << static_cast<int>(type);
  return mask;
}();
}  // namespace detail

LW_HD constexpr int bytes(Type type) { return bits(type) / 8; }

/// What products of `type` are summed in.
LW_HD constexpr Type sum_type(Type type) { return default_accumulator(type); }

/// What a tensor of `type` holds: tf32 is only a way to read f32.
LW_HD constexpr Type held_type(Type type) { return type == Type::tf32 ? Type::f32 : type; }

/// D's type unless another is asked for.
LW_HD constexpr Type usual_output(Type type) {
  if (is_fp8(type)) return Type::bf16;
  return is_half(type) ? type : sum_type(type);
}

LW_HD constexpr bool is_input(Type type) {
  // Device code cannot read the array, but it can read a constant made from it.
  constexpr DoubleWord inputs = detail::input_mask;
  return (inputs >> static_cast<int>(type) & 1) != 0;
}

LW_HD constexpr bool gives(Type type, Type out) {
  return out == sum_type(type) || (type != Type::f64 && (is_half(out) || out == Type::f32));
}

/// ldmatrix and wgmma transpose 16-bit elements only, and f32 and f64 are read without them.
LW_HD constexpr bool needs_k_contiguous(Type type) { return bits(type) == 8 || type == Type::tf32; }

}  // namespace lw::gemm
