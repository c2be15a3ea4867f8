#include <lanewise/reference/architectures.hpp>

#include <algorithm>
#include <array>

#include <lanewise/ptx_atoms/lookup.hpp>

namespace lw::reference {
namespace {

// The accumulation of each architecture. docs/numerics.md names the sources.

constexpr std::array architecture_names{
    "Volta", "Turing", "Ampere", "Ada", "Hopper", "Blackwell (data centre)", "Blackwell (RTX)"};
static_assert(architecture_names.size() == known_archs.size(), "each of known_archs needs a name here, and rows below");

/// The newest of `known_archs` that is no newer than `arch`, or else the oldest.
const Arch& architecture_of(Arch arch) {
  const auto* newer = std::ranges::upper_bound(known_archs, arch.sm, {}, &Arch::sm);
  return newer == known_archs.begin() ? *newer : *(newer - 1);
}

/// A tensor core's adder.
struct Unit {
  int block_size;
  int alignment_bits;
  int f32_floor;
  int f16_floor;

  [[nodiscard]] Unit with_block(int size) const { return {size, alignment_bits, f32_floor, f16_floor}; }
};

Numerics aligned(Unit unit, Type result) {
  const bool is_f32 = result == Type::f32;
  return {.block_size = unit.block_size,
          .alignment_bits = unit.alignment_bits,
          .exponent_floor = is_f32 ? unit.f32_floor : unit.f16_floor,
          .result_bits = std::min(info(result).fraction_bits, unit.alignment_bits),
          .rounding = is_f32 ? Rounding::rz : Rounding::rn,
          .nan = canonical_nan(result)};
}

/// fp8 mma.sync as ptxas builds it for sm_90 and sm_100, from CUDA 12.8 on: an f16 mma on the low halves of A's
/// registers, another on the high halves, then an ordinary add of C.
Numerics through_f16(Unit unit, Type result) {
  Numerics numerics = aligned(unit, result);
  numerics.c_joins = Join::after;
  numerics.interleave = 2;
  numerics.widens_to_f16 = true;
  return numerics;
}

/// f16 m8n8k4 as ptxas builds it from sm_80 on. For f32 it is c + ((((0 + p0) + p1) + p2) + p3), never -0. For f16 it
/// is (c + (p0 + p1)) + (p2 + p3), where each pair starts with a multiply and so can be -0.
Numerics without_tensor_cores(Type result) {
  return {.scheme = Scheme::fma_blocks,
          .block_size = result == Type::f32 ? 4 : 2,
          .keeps_negative_zero = result == Type::f16,
          .nan = canonical_nan(result)};
}

/// Recordings show that a group whose products cancel still aligns. The floor, and that a group of zeros does not, are
/// from published models.
Numerics packed_fp4() {
  Numerics numerics = aligned({.block_size = 64, .alignment_bits = 35, .f32_floor = -139, .f16_floor = 0}, Type::f32);
  numerics.group_size = 16;
  numerics.aligning_groups = AligningGroups::nonzero_product;
  return numerics;
}

/// The NaN rules are the H100's. No source gives another GPU's.
constexpr Numerics f64_chain{.scheme = Scheme::fma_chain,
                             .keeps_negative_zero = true,
                             .nan = 0xfff8'0000'0000'0000,
                             .nan_payload = NanPayload::bca,
                             .quiets_nan = true};

class Table {
 public:
  Table() {
    using enum Basis;
    constexpr Unit volta{4, 23, -132, -19};
    constexpr Unit turing{8, 24, -132, -20};
    constexpr Unit ampere = turing;
    constexpr Unit ada_fp8{16, 13, -132, -20};
    constexpr Unit hopper{16, 25, -133, -21};
    constexpr Unit hopper_fp8{32, 13, -133, -21};

    add_both(70, Inputs::f16_quad_pairs, aligned, volta, public_recordings);

    add_both(75, Inputs::f16_quad_pairs, aligned, volta, public_recordings);
    add_both(75, Inputs::f16, aligned, turing, public_recordings);
    add(75, Inputs::integer, Type::s32, {.scheme = Scheme::integer}, paper);

    add_common(80, ampere, public_recordings);

    add_common(89, ampere, public_recordings);
    add_both(89, Inputs::narrow_mma, aligned, ada_fp8, public_recordings);

    add_common(90, hopper, own_hardware);
    add_both(90, Inputs::narrow_mma, through_f16, hopper, own_hardware);
    add_both(90, Inputs::fp8_wgmma, aligned, hopper_fp8, own_hardware);

    add_common(100, hopper, public_recordings);
    add_both(100, Inputs::narrow_mma, through_f16, hopper, public_recordings);

    add_common(120, hopper, public_recordings);
    add_both(120, Inputs::narrow_mma, aligned, hopper.with_block(32), public_recordings);
    add(120, Inputs::packed_fp4, Type::f32, packed_fp4(), public_recordings);
  }

  [[nodiscard]] const std::vector<NumericsRow>& rows() const { return rows_; }

 private:
  void add(int sm, Inputs inputs, Type result, const Numerics& numerics, Basis basis) {
    // Nothing is published about sparse floating-point forms, but an integer sum has only one answer.
    const bool covers_sparse = basis == Basis::own_hardware || inputs == Inputs::integer;
    rows_.push_back({{sm}, inputs, result, numerics, basis, covers_sparse ? basis : Basis::inferred});
  }

  void add_both(int sm, Inputs inputs, Numerics (*make)(Unit, Type), Unit unit, Basis basis) {
    for (const Type result : {Type::f32, Type::f16}) add(sm, inputs, result, make(unit, result), basis);
  }

  /// What every architecture from Ampere on has.
  void add_common(int sm, Unit unit, Basis basis) {
    // The public recordings leave out m8n8k4, f64 and integers.
    const auto unless_own = [&](Basis other) { return basis == Basis::own_hardware ? basis : other; };
    for (const Type result : {Type::f32, Type::f16}) {
      add(sm, Inputs::f16_quad_pairs, result, without_tensor_cores(result), unless_own(Basis::disassembly));
    }
    add_both(sm, Inputs::f16, aligned, unit, basis);
    add(sm, Inputs::bf16, Type::f32, aligned(unit, Type::f32), basis);
    add(sm, Inputs::tf32, Type::f32, aligned(unit.with_block(unit.block_size / 2), Type::f32), basis);
    add(sm, Inputs::f64, Type::f64, f64_chain, unless_own(Basis::paper));
    add(sm, Inputs::integer, Type::s32, {.scheme = Scheme::integer}, unless_own(Basis::paper));
  }

  std::vector<NumericsRow> rows_;
};

}  // namespace

Inputs inputs_of(const Form& form) {
  if (!is_float(form.a)) return Inputs::integer;
  if (form.a == Type::f64) return Inputs::f64;
  if (form.a == Type::tf32) return Inputs::tf32;
  if (form.a == Type::bf16) return Inputs::bf16;
  if (form.a == Type::f16) return uses_quad_pairs(form) ? Inputs::f16_quad_pairs : Inputs::f16;
  if (form.family == Family::wgmma) return Inputs::fp8_wgmma;
  return container_bits(form) == 4 ? Inputs::packed_fp4 : Inputs::narrow_mma;
}

const char* name(Inputs inputs) {
  return lw::detail::pick(inputs, "f16 m8n8k4", "f16", "bf16", "tf32", "fp8, fp6, fp4 mma", "fp8 wgmma", "mxf4, nvf4",
                          "f64", "integer");
}

const char* name(Basis basis) {
  return lw::detail::pick(basis, "inference", "published descriptions", "the compiler's output", "public recordings",
                          "our own hardware");
}

const std::vector<NumericsRow>& numerics_rows() {
  static const Table table;
  return table.rows();
}

const char* architecture_name(Arch arch) { return architecture_names.at(&architecture_of(arch) - known_archs.data()); }

// sm_86 has no rows of its own, but public recordings of an A2 agree with Ampere's.
bool is_known(Arch arch) { return architecture_of(arch).sm == arch.sm || arch.sm == 86; }

const NumericsRow& row_for(const Form& form, Arch arch) {
  const NumericsRow* best = nullptr;
  const Inputs inputs = inputs_of(form);
  for (const NumericsRow& row : numerics_rows()) {
    const bool applies = is_multiply(form) && row.inputs == inputs && row.result == form.d;
    if (applies && (best == nullptr || row.arch.sm <= arch.sm)) best = &row;
  }
  if (best == nullptr) throw BadInput(spelling(form) + " is not a multiply that has numerics; give an mma or a wgmma.");
  return *best;
}

Numerics numerics_for(const Form& form, Arch arch) { return with_form_rounding(row_for(form, arch).numerics, form); }

Basis basis_for(const Form& form, Arch arch) {
  const NumericsRow& row = row_for(form, arch);
  if (!is_known(arch) || row.arch.sm != architecture_of(arch).sm) return Basis::inferred;
  return is_sparse(form) ? row.sparse_basis : row.basis;
}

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
