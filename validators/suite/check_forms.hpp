// Many forms against their models, in one process.
#pragma once

#include <functional>
#include <span>

#include <lanewise/validators/forms/check.hpp>

namespace lw::validators {

/// Checks forms on all cores of this process, and calls `report`, from any thread, as each ends. It stops early once
/// a kernel has faulted or hung.
void check_forms(Executor& executor, const Models& models, std::span<const Form> forms, const CheckSettings& settings,
                 const std::function<void(const FormCheck&)>& report);

}  // namespace lw::validators
