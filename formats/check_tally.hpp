#pragma once

#include <lanewise/formats/results.hpp>

namespace lw::formats {

/// How many of a saved result's checks have each status. `multiplies` has the counts by family and then by A's type,
/// `types` lists those types, and `others` has the remaining checks' counts by group or kind.
Json tally_checks(const Json& checks);

}  // namespace lw::formats
