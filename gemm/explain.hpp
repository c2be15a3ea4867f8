// Broken rules as sentences.
#pragma once

#include <string>

#include <lanewise/gemm/rules.cuh>

namespace lw::gemm {

/// The rule, and the numbers that break it, as one sentence.
std::string explain(const Violation& violation);

/// Throws BadInput with that sentence.
void require_legal(const Config& config);

}  // namespace lw::gemm
