// Why a result is wrong, from its numbers alone.
#pragma once

#include <lanewise/formats/findings.hpp>
#include <lanewise/validators/diagnose/numbers.hpp>

namespace lw::validators::diagnose {

/// Nothing if the numbers agree. Otherwise the one cause that reproduces them most closely, or a `wrong-result` that
/// says that none does.
std::vector<formats::Finding> explain(const Numbers& numbers);

}  // namespace lw::validators::diagnose
