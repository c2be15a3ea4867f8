// A set of parameters in words.
#include <fmt/core.h>

#include <lanewise/ptx_atoms/spelling.cuh>
#include <lanewise/reference/parameters.hpp>

namespace lw::reference {
namespace {

const char* in_words(Rounding rounding) {
  return lw::detail::pick(rounding, "to nearest even", "to nearest even", "toward zero", "down", "up");
}

std::string describe_aligned(const Numerics& n) {
  std::string text = n.widens_to_f16 ? "inputs widened to f16; " : "";
  if (n.interleave != 0) text += fmt::format("two passes that take {} products in turn; ", n.interleave);
  if (n.group_size != 1) {
    text += fmt::format(
        "exact groups of {}, which offer their scales' exponent{}; ", n.group_size,
        lw::detail::pick(n.aligning_groups, " unless their sum is zero", " unless every product is zero", ""));
  }
  text += fmt::format("blocks of {}{}, aligned to their largest exponent (at least {}) and cut {} after {} bits; ",
                      n.block_size, n.c_joins == Join::first_block ? " with C" : "", n.exponent_floor,
                      lw::detail::pick(n.cut, "toward zero", "downward", "to nearest even"), n.alignment_bits);
  text += fmt::format("each sum rounded {} to {} fraction bits", in_words(n.rounding), n.result_bits);
  if (n.c_joins == Join::after) text += "; C added last, to nearest even";
  if (n.overflow == Overflow::largest_finite) text += "; overflow gives the largest finite value";
  if (n.keeps_negative_zero) text += "; -0 is kept";
  return text;
}

std::string describe_scheme(const Numerics& n) {
  switch (n.scheme) {
    case Scheme::aligned_blocks:
      return describe_aligned(n);
    case Scheme::fma_chain:
      return fmt::format("IEEE FMAs from C in rising k, each rounded {}", in_words(n.rounding));
    case Scheme::fma_blocks:
      return fmt::format("chains of {} f32 FMAs, added to C in turn in f32, rounded {}", n.block_size,
                         in_words(n.rounding));
    case Scheme::integer:
      break;
  }
  if (n.clamp == Clamp::never) return "an exact sum that wraps, even under satfinite";
  return "an exact sum that wraps; satfinite clamps it " +
         (n.clamp == Clamp::once ? "once" : fmt::format("after every {} products", n.block_size));
}

}  // namespace

std::string describe(const Numerics& numerics) {
  std::string text = describe_scheme(numerics);
  if (numerics.flushes_inputs) text += "; subnormal inputs count as zero";
  if (numerics.flushes_results) text += "; subnormal results become zero";
  return text;
}

}  // namespace lw::reference
