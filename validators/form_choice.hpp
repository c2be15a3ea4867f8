// Which forms a level checks.
#pragma once

#include <string_view>
#include <vector>

#include <lanewise/ptx_atoms/targets.cuh>
#include <lanewise/validators/level.hpp>

namespace lw::validators {

/// The forms that match `pattern` and are worth offering to `arch`: its legal ones, or for an architecture that
/// lanewise does not know, all of them, which leaves the choice to the compiler. `quick` keeps one wgmma for each
/// layout, and each type's narrowest and widest. Throws BadInput if nothing matches, and Unavailable if nothing that
/// matches runs on `arch`.
std::vector<Form> forms_to_check(std::string_view pattern, Arch arch, Level level);

/// The forms that match, and the f64 ones again with each directed rounding. Throws BadInput if there are none.
std::vector<Form> forms_matching(std::string_view pattern);

}  // namespace lw::validators
