// What makes a form legal. One rule set serves static_assert, the command line and the catalogue.
#pragma once

#include <lanewise/ptx_atoms/form.cuh>

// A macro, because static_assert takes only a literal.
// clang-format off
#define LW_FORM_RULES(RULE)                                                                                            \
  RULE(spelling, "it has a qualifier that the instruction does not take")                                              \
  RULE(input_type, "A and B need a tensor-core input type: f16, bf16, tf32, f64, fp8, fp6, fp4, s8, u8, s4, u4 or b1") \
  RULE(input_pair, "A and B must have one type; only fp8, fp6 and fp4, or signs of one integer width, can mix")        \
  RULE(accumulator, "C and D are s32 for integers, f64 for f64, f32 for bf16, tf32 and block scaling, else f16 or f32")\
  RULE(accumulator_pair, "C and D must have one type; only f16 m8n8k4 widens an f16 C to an f32 D")                    \
  RULE(order, "only f16 m8n8k4 takes anything but .row.col")                                                           \
  RULE(satfinite, ".satfinite is for 4-bit and 8-bit integers")                                                        \
  RULE(bit_op, "b1, and nothing else, needs .and.popc or .xor.popc; wgmma has only .and.popc")                         \
  RULE(rounding, "only f64 takes a rounding mode")                                                                     \
  RULE(kind, "fp6 and fp4 need a .kind; f8f6f4 and mxf8f6f4 take fp8, fp6 and fp4, while mxf4 and mxf4nvf4 take e2m1") \
  RULE(block_scale, "the mx kinds alone are block-scaled: mxf8f6f4 1X and mxf4 2X by ue8m0, mxf4nvf4 2X by ue8m0 or 4X by ue4m3") \
  RULE(sparse_type, "f64 and b1 have no sparse form, and sparse fp8 mma without a .kind accumulates in f32")           \
  RULE(sparse_order, "a sparse .kind needs sp::ordered_metadata, and wgmma takes only .sp")                            \
  RULE(mma_shape, "mma is m16n8 with 16 or 32 stored bytes in a row of A (32 with a .kind; f64: k4, k8 or k16), or m8n8 with 16 bytes of integers, or m8n8k4 for f16 and f64") \
  RULE(sparse_fp8_shape, "sparse fp8 mma is m16n8k64")                                                                 \
  RULE(wgmma_type, "wgmma takes f16, bf16, tf32, fp8, s8, u8 and b1, and no .kind")                                    \
  RULE(wgmma_shape, "wgmma has m = 64, and 32 stored bytes in a row of A")                                             \
  RULE(wgmma_width, "wgmma's n is a multiple of 8 up to 256; for integers above 32, a multiple of 16")                 \
  RULE(matrix_count, "ldmatrix and stmatrix move .x1, .x2 or .x4 matrices, m16n16 at most .x2, and movmatrix one")     \
  RULE(matrix_shape, "matrix moves are m8n8.b16; ldmatrix also has m16n16.trans of bytes and m8n16 of packed fp6 or fp4, and stmatrix m16n8.trans.b8") \
  RULE(movmatrix, "movmatrix needs .trans")                                                                            \
  RULE(cache, "cp.async needs .ca or .cg")                                                                             \
  RULE(prefetch, "the prefetch size is 64B, 128B or 256B")                                                             \
  RULE(bulk_copy, "lanewise describes plain and 2-D bulk copies, and only loads into .shared::cluster can multicast")  \
  RULE(barrier_op, "lanewise describes mbarrier's init, arrive, arrive.expect_tx and try_wait.parity")
// clang-format on

namespace lw {

#define LW_RULE_NAME(rule, sentence) rule,
enum class Rule : unsigned char { none, LW_FORM_RULES(LW_RULE_NAME) };
#undef LW_RULE_NAME

LW_HD constexpr const char* sentence(Rule broken) {
#define LW_RULE_SENTENCE(rule, text) text,
  const char* const sentences[] = {"", LW_FORM_RULES(LW_RULE_SENTENCE)};
#undef LW_RULE_SENTENCE
  return sentences[static_cast<int>(broken)];
}

/// Whether A and B can have these types, in some form.
LW_HD constexpr Rule broken_input_rule(Type a, Type b) {
  const auto narrow_float = [](Type type) { return is_fp8(type) || is_fp6_or_fp4(type); };
  if (narrow_float(a)) return narrow_float(b) ? Rule::none : Rule::input_pair;
  if (is_int8(a)) return is_int8(b) ? Rule::none : Rule::input_pair;
  if (is_int4(a)) return is_int4(b) ? Rule::none : Rule::input_pair;
  if (!is_half(a) && !is_one_of(a, Type::tf32, Type::f64, Type::b1)) return Rule::input_type;
  return a == b ? Rule::none : Rule::input_pair;
}

/// The widest accumulator for an input type, and the one that a short spelling means.
LW_HD constexpr Type default_accumulator(Type input) {
  if (input == Type::f64) return Type::f64;
  return is_float(input) ? Type::f32 : Type::s32;
}

namespace detail {

LW_HD constexpr bool takes_accumulator(const Form& form, Type type) {
  const bool narrow_allowed = is_float(form.a) && bits(form.a) <= 16 && form.a != Type::bf16 && !is_block_scaled(form);
  return type == default_accumulator(form.a) || (narrow_allowed && type == Type::f16);
}

LW_HD constexpr bool kind_fits(const Form& form) {
  if (form.kind == Kind::none) return !is_fp6_or_fp4(form.a) && !is_fp6_or_fp4(form.b);
  if (is_one_of(form.kind, Kind::mxf4, Kind::mxf4nvf4)) return form.a == Type::e2m1 && form.b == Type::e2m1;
  return is_fp8(form.a) || is_fp6_or_fp4(form.a);
}

LW_HD constexpr bool scales_fit(const Form& form) {
  if (is_one_of(form.kind, Kind::none, Kind::f8f6f4)) return form.scale == Type::none && form.scale_vec == 0;
  if (form.kind == Kind::mxf4nvf4 && form.scale_vec == 4) return form.scale == Type::ue4m3;
  const bool defaulted = form.scale_vec == 0 && form.kind != Kind::mxf4nvf4;
  return form.scale == Type::ue8m0 && (defaulted || form.scale_vec == default_scale_vec(form.kind));
}

LW_HD constexpr int stored_row_bits(const Form& form) {
  return is_sparse(form) && form.shape.k % 2 != 0 ? 0 : stored_k(form) * container_bits(form);
}

LW_HD constexpr bool mma_shape_fits(const Form& form) {
  const Shape shape = form.shape;
  const int row_bits = stored_row_bits(form);
  if (shape.n != 8) return false;
  if (shape.m == 8) {
    if (is_sparse(form)) return false;
    return is_float(form.a) ? shape.k == 4 && is_one_of(form.a, Type::f16, Type::f64) : row_bits == 128;
  }
  if (shape.m != 16) return false;
  if (form.a == Type::f64) return is_one_of(shape.k, 4, 8, 16);
  return row_bits == 256 || (row_bits == 128 && form.kind == Kind::none);
}

LW_HD constexpr Rule broken_mma_rule(const Form& form) {
  if (!kind_fits(form)) return Rule::kind;
  if (!scales_fit(form)) return Rule::block_scale;
  if (form.sparsity == Sparsity::sparse && form.kind != Kind::none) return Rule::sparse_order;
  if (is_sparse(form) && is_fp8(form.a) && form.kind == Kind::none) {
    if (form.d != Type::f32) return Rule::sparse_type;
    if (form.shape.k != 64) return Rule::sparse_fp8_shape;
  }
  return mma_shape_fits(form) ? Rule::none : Rule::mma_shape;
}

LW_HD constexpr Rule broken_wgmma_rule(const Form& form) {
  if (form.a == Type::f64 || is_int4(form.a) || form.kind != Kind::none || !kind_fits(form)) return Rule::wgmma_type;
  if (!scales_fit(form)) return Rule::block_scale;
  if (form.bit_op == BitOp::xor_popc) return Rule::bit_op;
  if (form.sparsity == Sparsity::ordered) return Rule::sparse_order;
  if (form.shape.m != wgmma_rows || stored_row_bits(form) != 256) return Rule::wgmma_shape;
  const int n = form.shape.n;
  const int step = !is_float(form.a) && n > 32 ? 16 : 8;
  return n >= 8 && n <= widest_wgmma_n && n % step == 0 ? Rule::none : Rule::wgmma_width;
}

LW_HD constexpr Rule broken_multiply_rule(const Form& form) {
  if (const Rule rule = broken_input_rule(form.a, form.b); rule != Rule::none) return rule;
  if (!takes_accumulator(form, form.d) || !takes_accumulator(form, form.c)) return Rule::accumulator;
  if (form.c != form.d && !(uses_quad_pairs(form) && form.d == Type::f32)) return Rule::accumulator_pair;
  if ((form.a_order != Order::row || form.b_order != Order::col) && !uses_quad_pairs(form)) return Rule::order;
  if (form.satfinite && !is_int8(form.a) && !is_int4(form.a)) return Rule::satfinite;
  if ((form.bit_op != BitOp::none) != (form.a == Type::b1)) return Rule::bit_op;
  if (form.rounding != Rounding::unspecified && form.a != Type::f64) return Rule::rounding;
  if (is_sparse(form) && is_one_of(form.a, Type::f64, Type::b1)) return Rule::sparse_type;
  return form.family == Family::mma ? broken_mma_rule(form) : broken_wgmma_rule(form);
}

LW_HD constexpr bool matrix_shape_fits(const Form& form) {
  const bool packed = form.packing != Packing::none;
  if (form.shape == Shape{8, 8}) return form.d == Type::b16 && !packed;
  if (form.d != Type::b8) return false;
  if (form.family == Family::stmatrix) return form.shape == Shape{16, 8} && form.trans && !packed;
  if (form.family != Family::ldmatrix) return false;
  return form.trans ? form.shape == Shape{16, 16} : form.shape == Shape{8, 16} && packed;
}

LW_HD constexpr Rule broken_matrix_move_rule(const Form& form) {
  if (!matrix_shape_fits(form)) return Rule::matrix_shape;
  const int most = form.family == Family::movmatrix ? 1 : form.shape == Shape{16, 16} ? 2 : 4;
  if (!is_one_of(form.count, 1, 2, 4) || form.count > most) return Rule::matrix_count;
  return form.family == Family::movmatrix && !form.trans ? Rule::movmatrix : Rule::none;
}

}  // namespace detail

/// The first rule that `form` breaks, or `Rule::none` if ptxas takes it on some target.
LW_HD constexpr Rule broken_rule(const Form& form) {
  if (is_multiply(form)) return detail::broken_multiply_rule(form);
  if (is_matrix_move(form)) return detail::broken_matrix_move_rule(form);
  if (form.family == Family::cp_async) {
    if (form.cache == Cache::none) return Rule::cache;
    return is_one_of(form.prefetch_bytes, 0, 64, 128, 256) ? Rule::none : Rule::prefetch;
  }
  if (form.family == Family::bulk_copy) {
    const bool spaces_fit = form.direction == Direction::load ? !(form.multicast && form.to_own_block)
                                                              : !form.multicast && !form.to_own_block;
    return is_one_of(form.tensor_rank, 0, 2) && spaces_fit ? Rule::none : Rule::bulk_copy;
  }
  return form.barrier_op == BarrierOp::none ? Rule::barrier_op : Rule::none;
}

LW_HD constexpr bool is_legal(const Form& form) { return broken_rule(form) == Rule::none; }

/// Whether a cp.async form can copy this many bytes for each thread.
LW_HD constexpr bool copies(const Form& form, int bytes) {
  return bytes == 16 || (form.cache == Cache::ca && is_one_of(bytes, 4, 8));
}

/// Whether a wgmma form can read an operand that is MN-major in shared memory.
LW_HD constexpr bool can_transpose(const Form& form) { return is_half(form.a); }

LW_HD constexpr bool can_negate(const Form& form) { return form.family == Family::wgmma && is_float(form.a); }

/// Whether a multiply takes these immediate operands.
LW_HD constexpr bool takes(const Form& form, const Immediates& immediates) {
  const auto fits = [&](ScaleSelector selector, int threads) {
    if (!is_block_scaled(form)) return selector == ScaleSelector{};
    return selector.byte >= 0 && selector.byte < ScaleSelector::bytes && selector.byte % scales_per_row(form) == 0 &&
           selector.thread >= 0 && selector.thread < threads;
  };
  return immediates.selector >= 0 && immediates.selector < selector_count(form) &&
         (can_negate(form) || !(immediates.negate_a || immediates.negate_b)) &&
         fits(immediates.scale_a, ScaleSelector::a_threads) && fits(immediates.scale_b, ScaleSelector::b_threads);
}

}  // namespace lw
