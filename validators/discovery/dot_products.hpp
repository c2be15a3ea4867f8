// Crafted dot products. Each has a few nonzero terms, so that its result depends on a few parameters only.
#pragma once

#include <lanewise/validators/harness/inputs.hpp>

namespace lw::validators::detail {

enum class DotProbe : unsigned char {
  survivor,   ///< x - x + a small term, which survives or not by its depth and by who shares its block.
  remainder,  ///< A large term and small ones, whose sum must be rounded.
  widening,   ///< `survivor`, where x has a subnormal factor: it shows which exponent that offers.
  floor,      ///< A power of two at the bottom of D's range, which a tinier term tips if it survives.
  specials,   ///< Infinities and NaNs that meet in one product and C.
};

inline constexpr int probes_in_a_trial = 8;

/// Operands of a floating-point form whose D[i][i] is a probe, for each i below `probes_in_a_trial`.
reference::Matrices craft(const Form& form, DotProbe probe, support::Random& random);

}  // namespace lw::validators::detail
