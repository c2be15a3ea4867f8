// A tcgen05 form's opcode, as the PTX ISA spells it.
#pragma once

#include <lanewise/ptx_atoms/spelling.cuh>
#include <lanewise/ptx_atoms/tcgen05/rules.cuh>

namespace lw::tcgen05 {

// Each gives an empty name for "none", and null past the last value, so that the parser can search them.
LW_HD constexpr const char* name(Op op) {
  return lw::detail::pick(op, "tcgen05.mma", "tcgen05.ld", "tcgen05.st", "tcgen05.cp", "tcgen05.shift",
                          "tcgen05.commit", "tcgen05.alloc", "tcgen05.dealloc", "tcgen05.relinquish_alloc_permit",
                          "tcgen05.wait::ld", "tcgen05.wait::st", "tcgen05.fence::before_thread_sync",
                          "tcgen05.fence::after_thread_sync", "cp.async.bulk.tensor", "clusterlaunchcontrol.try_cancel",
                          "clusterlaunchcontrol.query_cancel.is_canceled",
                          "clusterlaunchcontrol.query_cancel.get_first_ctaid");
}
LW_HD constexpr const char* name(Kind kind) {
  return lw::detail::pick(kind, "", "kind::f16", "kind::tf32", "kind::f8f6f4", "kind::i8", "kind::mxf8f6f4",
                          "kind::mxf4", "kind::mxf4nvf4");
}
LW_HD constexpr const char* name(Scales scales) {
  return lw::detail::pick(scales, "", "scale_vec::1X", "scale_vec::2X", "scale_vec::4X", "block16", "block32");
}
LW_HD constexpr const char* name(Collector buffer) { return lw::detail::pick(buffer, "", "a", "b0", "b1", "b2", "b3"); }
LW_HD constexpr const char* name(Reuse reuse) {
  return lw::detail::pick(reuse, "", "fill", "use", "lastuse", "discard");
}
LW_HD constexpr const char* name(Patch patch) {
  return lw::detail::pick(patch, "", "32x32b", "16x64b", "16x128b", "16x256b", "16x32bx2", "128x256b", "128x128b",
                          "64x128b", "32x128b", "4x256b");
}
LW_HD constexpr const char* name(Spread spread) {
  return lw::detail::pick(spread, "", "warpx4", "warpx2::02_13", "warpx2::01_23");
}
LW_HD constexpr const char* name(Reduction reduction) { return lw::detail::pick(reduction, "", "min", "max"); }
LW_HD constexpr const char* name(Reduced type) { return lw::detail::pick(type, "", "f32", "s32", "u32"); }
LW_HD constexpr const char* name(FourRows rows) {
  return lw::detail::pick(rows, "", "tile::gather4", "tile::scatter4");
}

namespace detail {

using lw::detail::qualify;

LW_HD constexpr void spell_group(Text& text, const Form& form) {
  if (form.cta_group != 0) text << ".cta_group::" << form.cta_group;
}

LW_HD constexpr void spell_mma(Text& text, const Form& form) {
  qualify(text, "ws", form.weight_stationary);
  qualify(text, "sp", form.sparse);
  spell_group(text, form);
  qualify(text, name(form.kind));
  qualify(text, "block_scale", form.block_scale);
  qualify(text, name(form.scales));
  qualify(text, "ashift", form.shifts_a);
  if (form.collector != Collector::none) text << ".collector::" << name(form.collector) << "::" << name(form.reuse);
}

LW_HD constexpr void spell_move(Text& text, const Form& form) {
  qualify(text, "red", form.reduction != Reduction::none);
  text << ".sync.aligned";
  qualify(text, name(form.patch));
  text << ".x" << form.count;
  qualify(text, form.op == Op::ld ? "pack::16b" : "unpack::16b", form.packs);
  qualify(text, name(form.reduction));
  qualify(text, "abs", form.absolute);
  qualify(text, "NaN", form.passes_nan);
  qualify(text, form.reduced == Reduced::none ? "b32" : name(form.reduced));
}

LW_HD constexpr void spell_tensor_copy(Text& text, const Form& form) {
  const bool stores = form.four_rows == FourRows::scatter;
  text << (stores              ? ".2d.global.shared::cta"
           : form.to_own_block ? ".2d.shared::cta.global"
                               : ".2d.shared::cluster.global");
  qualify(text, name(form.four_rows));
  qualify(text, stores ? "bulk_group" : "mbarrier::complete_tx::bytes");
  qualify(text, "multicast::cluster", form.multicast);
  spell_group(text, form);
  qualify(text, "L2::cache_hint", form.cache_hint);
}

}  // namespace detail

LW_HD constexpr Text spell(const Form& form) {
  using detail::qualify;
  Text text;
  text << name(form.op);
  if (form.op != Op::mma && needs_group(form.op)) detail::spell_group(text, form);
  if (!moves_registers(form)) qualify(text, "sync.aligned", runs_on_warp(form));
  switch (form.op) {
    case Op::mma:
      detail::spell_mma(text, form);
      break;
    case Op::ld:
    case Op::st:
      detail::spell_move(text, form);
      break;
    case Op::cp:
      qualify(text, name(form.patch));
      qualify(text, name(form.spread));
      qualify(text, "b8x16", form.packing != Packing::none);
      qualify(text, name(form.packing));
      break;
    case Op::shift:
      return text << ".down";
    case Op::commit:
      return text << ".mbarrier::arrive::one.shared::cluster" << (form.multicast ? ".multicast::cluster.b64" : ".b64");
    case Op::alloc:
      return text << ".shared::cta.b32";
    case Op::dealloc:
      return text << ".b32";
    case Op::tensor_copy:
      detail::spell_tensor_copy(text, form);
      break;
    case Op::try_cancel:
      text << ".async.shared::cta.mbarrier::complete_tx::bytes";
      return text << (form.multicast ? ".multicast::cluster::all.b128" : ".b128");
    case Op::is_canceled:
      return text << ".pred.b128";
    case Op::first_block:
      return text << ".v4.b32.b128";
    default:
      break;
  }
  return text;
}

/// The opcode, and then an mma's shape and types, which is how lanewise names one. It is not PTX.
LW_HD constexpr Text spell_with_product(const Form& form) {
  Text text = spell(form);
  if (!has_product(form)) return text;
  const Product& p = form.product;
  text << ".m" << p.shape.m << "n" << p.shape.n << "k" << p.shape.k;
  detail::qualify(text, "satfinite", p.saturates);
  const Type types[] = {p.d, p.a, p.b, p.scale};
  for (const Type type : types) detail::qualify(text, name(type));
  return text;
}

}  // namespace lw::tcgen05
