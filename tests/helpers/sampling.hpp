// Long suites take a sample, so that CI stays quick.
#pragma once

#include <cstdlib>

namespace lw::testing {

/// Whether $LANEWISE_ALL_EXAMPLES asks for every case.
inline bool takes_all() { return std::getenv("LANEWISE_ALL_EXAMPLES") != nullptr; }

}  // namespace lw::testing
