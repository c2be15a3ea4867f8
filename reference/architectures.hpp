// Each architecture's arithmetic, and the forms that its compiler builds from other instructions.
#pragma once

#include <vector>

#include <lanewise/ptx_atoms/targets.cuh>
#include <lanewise/reference/parameters.hpp>

namespace lw::reference {

/// Forms that accumulate alike on any one architecture, given the type of D.
enum class Inputs : unsigned char { f16_quad_pairs, f16, bf16, tf32, narrow_mma, fp8_wgmma, packed_fp4, f64, integer };
Inputs inputs_of(const Form& form);
const char* name(Inputs inputs);

/// What a row rests on, weakest first.
enum class Basis : unsigned char { inferred, paper, disassembly, public_recordings, own_hardware };
const char* name(Basis basis);

struct NumericsRow {
  Arch arch;
  Inputs inputs = Inputs::f16;
  Type result = Type::none;
  Numerics numerics;
  Basis basis = Basis::inferred;         ///< For dense forms.
  Basis sparse_basis = Basis::inferred;  ///< For sparse forms, where the row has any.
};

/// Oldest architecture first.
const std::vector<NumericsRow>& numerics_rows();

/// "Hopper", for the rows that `arch` uses.
const char* architecture_name(Arch arch);

/// Whether the rows describe `arch` itself. Any other gets those of the nearest older architecture.
bool is_known(Arch arch);

/// Throws BadInput if `form` is not a multiply.
const NumericsRow& row_for(const Form& form, Arch arch);

/// The row's parameters, with the rounding that an f64 form asks for.
Numerics numerics_for(const Form& form, Arch arch);

/// What `numerics_for` rests on: `inferred` for an architecture that is not known.
Basis basis_for(const Form& form, Arch arch);

/// Whether ptxas builds `form` from other instructions on `arch`, as far as the rows and the probes have shown.
bool is_emulated(const Form& form, Arch arch);

/// What to use in place of such a form, in words.
const char* native_alternative(const Form& form);

}  // namespace lw::reference
