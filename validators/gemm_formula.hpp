// A problem in the terms of the verifier's reference kernel.
#pragma once

#include <lanewise/gemm/problem.hpp>
#include <lanewise/validators/gemm_kernels.cuh>

namespace lw::validators::detail {

gemm_check::Factor factor_of(const gemm::Problem& problem, Operand operand, const gemm::Arguments& arguments);
gemm_check::Formula formula_of(const gemm::Problem& problem, const gemm::Arguments& arguments);

/// Throws BadInput for functors other than the samples.
void require_known_functors(const gemm::Fusion& fusion);

}  // namespace lw::validators::detail
