// What a GPU's tcgen05.mma does, where that is not what the model does.
#pragma once

#include <lanewise/validators/harness/executor.hpp>
#include <lanewise/validators/harness/tcgen05.hpp>

namespace lw::validators {

/// Finds where the executor keeps D and reads each operand that is in tensor memory. Gives a sentence for each that is
/// not where the model has it.
std::vector<std::string> discover_tensor_layouts(Executor& executor, const TensorIssue& issue);

/// The parameters that explain the executor's rounding, or that none do, as a clause.
std::string discover_tensor_numerics(Executor& executor, const tcgen05::Form& mma);

}  // namespace lw::validators
