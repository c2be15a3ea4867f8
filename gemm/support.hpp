#pragma once

#include <optional>
#include <string>

#include <lanewise/gemm/problem.hpp>

namespace lw::gemm {

/// A sentence that says why that kernel cannot compute `problem`, if it cannot.
std::optional<std::string> why_unsupported(const Config& config, const Fusion& fusion, const Problem& problem);

}  // namespace lw::gemm
