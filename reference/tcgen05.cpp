#include <lanewise/reference/tcgen05.hpp>

#include <cmath>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/tcgen05/rules.cuh>

namespace lw::reference {
namespace {

Kind logical_kind(tcgen05::Kind kind) {
  if (kind == tcgen05::Kind::f8f6f4) return Kind::f8f6f4;
  if (kind == tcgen05::Kind::mxf8f6f4) return Kind::mxf8f6f4;
  if (kind == tcgen05::Kind::mxf4) return Kind::mxf4;
  return kind == tcgen05::Kind::mxf4nvf4 ? Kind::mxf4nvf4 : Kind::none;
}

}  // namespace

Form logical_form(const tcgen05::Form& mma) {
  const tcgen05::Product& product = mma.product;
  return {.shape = product.shape,
          .d = product.d,
          .a = product.a,
          .b = product.b,
          .c = product.d,
          .sparsity = mma.sparse ? Sparsity::ordered : Sparsity::dense,
          .satfinite = product.saturates,
          .kind = logical_kind(mma.kind),
          .scale = product.scale,
          .scale_vec = scales_per_row(mma)};
}

Numerics numerics_for(const tcgen05::Form& mma) {
  if (mma.product.shape.k == tcgen05::deep_k)
    throw Unavailable("no source describes how tcgen05 adds 96 products, so lanewise has no model of it; use k = 64.");
  // The published models give every kind the parameters of sm_120's mma.sync, which is one block for each instruction.
  return numerics_for(logical_form(mma), Arch{120});
}

Basis basis_for(const tcgen05::Form& mma, Arch arch) {
  if (!is_float(mma.product.d)) return Basis::paper;
  if (arch.sm != 100) return Basis::inferred;
  // The few public results are too plain to tell models of the others apart.
  const bool is_recorded = !mma.sparse && !is_packed_fp4(mma.kind) && mma.product.d == Type::f32;
  return is_recorded ? Basis::public_recordings : Basis::paper;
}

Bits scaled_down(Type type, Bits c, int shift) {
  const double value = decode(type, c);
  if (!std::isfinite(value)) return c;
  return round_to(type, scaled(std::ldexp(value, -shift)), Rounding::rz, info(type).fraction_bits);
}

}  // namespace lw::reference
