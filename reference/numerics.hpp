// How a multiply adds up its products: one set of parameters, and a row of them for each architecture and type.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/targets.cuh>
#include <lanewise/reference/numbers.hpp>

namespace lw::reference {

enum class Scheme : unsigned char {
  aligned_blocks,  ///< A block's terms are aligned to its largest exponent, cut, added exactly and rounded once.
  fma_chain,       ///< IEEE FMAs in f64, from C, in rising k.
  fma_blocks,      ///< Each block is a chain of f32 FMAs from zero, and the blocks are added to C in turn, in f32.
  integer,
};

enum class Join : unsigned char {
  first_block,  ///< C is a term of the first block.
  after,        ///< The blocks start from zero, and C meets their result in an IEEE nearest-even add.
};

/// What alignment does with the bits that it shifts out.
enum class Cut : unsigned char { toward_zero, down, nearest_even };
enum class Overflow : unsigned char { infinity, largest_finite };
/// Where `.satfinite` clamps to the s32 range. Forms without it wrap.
enum class Clamp : unsigned char { once, each_block, never };
/// Which NaN operand of a x b + c an f64 FMA passes on: the first in this order.
enum class NanPayload : unsigned char { none, abc, acb, bac, bca, cab, cba };

/// Fields that a scheme does not use keep their defaults. Products count as stored: a sparse form's zeros are none.
struct Numerics {
  Scheme scheme = Scheme::aligned_blocks;
  int block_size = 1;  ///< Blocks run in turn, and each one's rounded result is a term of the next.

  // Aligned blocks.
  int alignment_bits = 0;  ///< Kept below the block's largest exponent.
  int exponent_floor = 0;  ///< The least that this exponent can be.
  Cut cut = Cut::toward_zero;
  Join c_joins = Join::first_block;
  int result_bits = 0;         ///< Fraction bits that a block's result keeps.
  int interleave = 0;          ///< If not 0, runs of this many products go to two passes in turn.
  bool widens_to_f16 = false;  ///< Inputs become f16 first, which normalises their subnormals.
  int group_size = 1;          ///< This many products are added exactly, and then scaled and aligned as one term.
  Overflow overflow = Overflow::infinity;

  // Every floating-point scheme.
  Rounding rounding = Rounding::rn;
  bool flushes_inputs = false;  ///< Subnormals in A, B and C count as zero.
  bool flushes_results = false;
  bool keeps_negative_zero = false;  ///< Otherwise a block whose result is zero gives +0.
  Bits nan = 0;                      ///< The result where it is NaN, unless an operand's is passed on.

  // FMA chains.
  NanPayload nan_payload = NanPayload::none;
  bool quiets_nan = false;  ///< A NaN that is passed on gets its quiet bit set.

  // Integers.
  Clamp clamp = Clamp::once;

  bool operator==(const Numerics&) const = default;
};

struct Parameter {
  std::string name;  ///< The field's.
  std::string value;
  bool operator==(const Parameter&) const = default;
};

/// The parameters that the scheme uses, `scheme` first.
std::vector<Parameter> parameters(const Numerics& numerics);

/// The inverse of `parameters`, one at a time. Throws BadInput for an unknown name or value.
void set_parameter(Numerics& numerics, std::string_view name, std::string_view value);

/// One line of words.
std::string describe(const Numerics& numerics);

/// Throws BadInput unless `form` is a multiply that can be computed with these parameters.
void require_usable(const Form& form, const Numerics& numerics);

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

}  // namespace lw::reference
