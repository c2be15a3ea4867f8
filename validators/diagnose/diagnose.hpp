// Why a result is wrong, from its numbers alone.
#pragma once

#include <lanewise/formats/diagnosis.hpp>
#include <lanewise/validators/diagnose/numbers.hpp>

namespace lw::validators::diagnose {

/// No finding if the numbers agree. Otherwise the one cause that reproduces them most closely, or a `wrong-result` that
/// says that none does.
formats::Diagnosis explain(Numbers numbers);

}  // namespace lw::validators::diagnose
