#include <lanewise/reference/emulated.hpp>

#include <lanewise/reference/numerics.hpp>

namespace lw::reference {

bool is_emulated(const Form& form, Arch arch) {
  if (form.family != Family::mma) return false;
  // An integer sum has only one answer, so its emulation leaves no trace in the rows.
  if (is_int4(form.a) || form.bit_op == BitOp::xor_popc) return arch.sm >= 90;
  if (form.a == Type::b1) return arch.sm >= 100;
  const Numerics& numerics = row_for(form, arch).numerics;
  return numerics.widens_to_f16 || numerics.scheme == Scheme::fma_blocks;
}

const char* native_alternative(const Form& form) {
  if (is_fp8(form.a)) return "wgmma or tcgen05";
  return is_float(form.a) ? "m16n8k16" : "8-bit integers";
}

}  // namespace lw::reference
