// How a multiply adds up its products, as a set of parameters.
#pragma once

#include <string>
#include <string_view>
#include <vector>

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
/// Which groups of products offer their scale factors' exponent to the alignment.
enum class AligningGroups : unsigned char { nonzero_sum, nonzero_product, all };
enum class Overflow : unsigned char { infinity, largest_finite };
/// Where `.satfinite` clamps to the s32 range. Forms without it wrap.
enum class Clamp : unsigned char { once, each_block, never };
/// Which NaN operand of a x b + c an f64 FMA passes on: the first in this order.
enum class NanPayload : unsigned char { none, abc, acb, bac, bca, cab, cba };

/// "none", or the order, such as "bca".
const char* name(NanPayload order);

/// With more, the exact sum of a block could overflow the arithmetic that models it.
inline constexpr int most_alignment_bits = 44;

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
  AligningGroups aligning_groups = AligningGroups::nonzero_sum;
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

/// The words that a parameter takes, in the order of its enumeration. Empty for one that takes a number.
std::vector<std::string> parameter_values(std::string_view name);

/// The inverse of `parameters`, one at a time. Throws BadInput for an unknown name or value.
void set_parameter(Numerics& numerics, std::string_view name, std::string_view value);

/// `numerics`, but rounding as `form` asks, if it does.
Numerics with_form_rounding(Numerics numerics, const Form& form);

/// One line of words.
std::string describe(const Numerics& numerics);

/// Throws BadInput unless `form` is a multiply that can be computed with these parameters.
void require_usable(const Form& form, const Numerics& numerics);

}  // namespace lw::reference
