// Holds the models to what a GPU once answered.
#pragma once

#include <lanewise/validators/suite/suite.hpp>

namespace lw::validators {

/// Holds the models to a recording. Of the options it uses the pattern, the models and the progress. Throws
/// BadInput for runs that this release does not have.
Validation replay(const Recording& recording, const SuiteOptions& options = {});

}  // namespace lw::validators
