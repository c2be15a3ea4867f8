// A form's opcode, as the PTX ISA spells it.
#pragma once

#include <lanewise/ptx_atoms/form.cuh>
#include <lanewise/ptx_atoms/text.cuh>

namespace lw {

namespace detail {
template <class Enum, class... Names>
LW_HD constexpr const char* pick(Enum value, Names... names) {
  const char* const all[] = {names...};
  const auto index = static_cast<unsigned>(value);
  return index < sizeof...(names) ? all[index] : nullptr;
}
}  // namespace detail

// Each gives an empty name for "none", and null past the last value, so that the parser can search them.
LW_HD constexpr const char* name(Order order) { return detail::pick(order, "row", "col"); }
LW_HD constexpr const char* name(Sparsity sparsity) { return detail::pick(sparsity, "", "sp", "sp::ordered_metadata"); }
LW_HD constexpr const char* name(BitOp op) { return detail::pick(op, "", "and", "xor"); }
LW_HD constexpr const char* name(Rounding rounding) { return detail::pick(rounding, "", "rn", "rz", "rm", "rp"); }
LW_HD constexpr const char* name(Packing packing) { return detail::pick(packing, "", "b6x16_p32", "b4x16_p64"); }
LW_HD constexpr const char* name(Cache cache) { return detail::pick(cache, "", "ca", "cg"); }
LW_HD constexpr const char* name(Major major) { return detail::pick(major, "k", "mn"); }
LW_HD constexpr const char* name(Kind kind) {
  return detail::pick(kind, "", "kind::f8f6f4", "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4");
}
LW_HD constexpr const char* name(Family family) {
  return detail::pick(family, "mma", "wgmma", "ldmatrix", "stmatrix", "movmatrix", "cp.async", "cp.async.bulk",
                      "mbarrier");
}
LW_HD constexpr const char* name(BarrierOp op) {
  return detail::pick(op, "", "init", "arrive", "arrive", "arrive.expect_tx", "try_wait.parity");
}

namespace detail {

LW_HD constexpr void qualify(Text& text, const char* qualifier, bool present = true) {
  if (present && *qualifier != '\0') text << "." << qualifier;
}

LW_HD constexpr void spell_multiply(Text& text, const Form& form) {
  const bool warp_level = form.family == Family::mma;
  qualify(text, "mma_async", !warp_level);
  qualify(text, name(form.sparsity));
  text << ".sync.aligned.m" << form.shape.m << "n" << form.shape.n << "k" << form.shape.k;
  qualify(text, name(form.a_order), warp_level);
  qualify(text, name(form.b_order), warp_level);
  qualify(text, name(form.kind));
  qualify(text, "block_scale", is_block_scaled(form));
  if (form.scale_vec != 0) text << ".scale_vec::" << form.scale_vec << "X";
  qualify(text, "satfinite", form.satfinite);
  qualify(text, name(form.d));
  qualify(text, name(form.a));
  qualify(text, name(form.b));
  qualify(text, name(form.c), warp_level);
  qualify(text, name(form.scale));
  qualify(text, name(form.bit_op));
  qualify(text, "popc", form.bit_op != BitOp::none);
  qualify(text, name(form.rounding));
}

LW_HD constexpr void spell_matrix_move(Text& text, const Form& form) {
  const bool touches_memory = form.family != Family::movmatrix;
  text << ".sync.aligned.m" << form.shape.m << "n" << form.shape.n;
  if (touches_memory || form.count != 1) text << ".x" << form.count;
  qualify(text, "trans", form.trans);
  qualify(text, "shared", touches_memory);
  qualify(text, form.packing == Packing::none ? name(form.d) : "b8x16");
  qualify(text, name(form.packing));
}

LW_HD constexpr void spell_cp_async(Text& text, const Form& form) {
  qualify(text, name(form.cache));
  text << ".shared.global";
  qualify(text, "L2::cache_hint", form.cache_hint);
  if (form.prefetch_bytes != 0) text << ".L2::" << form.prefetch_bytes << "B";
}

LW_HD constexpr void spell_bulk_copy(Text& text, const Form& form) {
  if (form.tensor_rank != 0) text << ".tensor." << form.tensor_rank << "d";
  if (form.direction == Direction::load) {
    text << (form.to_own_block ? ".shared::cta" : ".shared::cluster") << ".global.mbarrier::complete_tx::bytes";
  } else {
    text << ".global.shared::cta.bulk_group";
  }
  qualify(text, "multicast::cluster", form.multicast);
  qualify(text, "L2::cache_hint", form.cache_hint);
}

LW_HD constexpr void spell_barrier(Text& text, const Form& form) {
  qualify(text, name(form.barrier_op));
  text << (form.barrier_op == BarrierOp::arrive_remote ? ".shared::cluster.b64" : ".shared.b64");
}

}  // namespace detail

LW_HD constexpr Text spell(const Form& form) {
  Text text;
  text << name(form.family);
  if (is_multiply(form)) detail::spell_multiply(text, form);
  if (is_matrix_move(form)) detail::spell_matrix_move(text, form);
  if (form.family == Family::cp_async) detail::spell_cp_async(text, form);
  if (form.family == Family::bulk_copy) detail::spell_bulk_copy(text, form);
  if (form.family == Family::mbarrier) detail::spell_barrier(text, form);
  return text;
}

}  // namespace lw
