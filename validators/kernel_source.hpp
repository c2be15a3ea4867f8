// The text that is compiled to run check kernels.
#pragma once

#include <set>
#include <span>
#include <string>

#include <lanewise/validators/harness.hpp>

namespace lw::validators {

/// Includes these headers of validators/, and opens their namespaces.
std::string source_prelude(const std::set<std::string>& headers);

/// The source of a module whose kernel `check_symbol(i)` runs `kernels[i]`.
std::string module_source(std::span<const KernelCode> kernels);
std::string check_symbol(std::size_t index);

}  // namespace lw::validators
