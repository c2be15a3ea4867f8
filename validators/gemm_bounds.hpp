// How far from the reference a right GEMM can be on the verifier's inputs.
#pragma once

#include <lanewise/validators/gemm.hpp>
#include <lanewise/validators/gemm_magnitudes.hpp>

namespace lw::validators::detail {

/// Small integers give exact bits unless the epilogue rounds along the way.
GemmErrorBound integer_bound(const gemm::Problem& problem);

}  // namespace lw::validators::detail
