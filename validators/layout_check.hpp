// Layout discovery as a check of the suite.
#pragma once

#include <span>
#include <vector>

#include <lanewise/validators/check_outcome.hpp>
#include <lanewise/validators/executor.hpp>

namespace lw::validators {

/// One of `forms` for each distinct set of layouts; of wgmma's many widths, a few.
std::vector<Form> layout_representatives(std::span<const Form> forms);

/// A check of kind formats::check_kind::layout that has not run yet.
formats::Check blank_layout_check(const Form& form);

/// Throws Abandoned where another thread's kernel has faulted.
FormCheck check_layouts(Executor& executor, const reference::Model& model);

}  // namespace lw::validators
