// The result of `gemm`.
#pragma once

#include <array>
#include <span>
#include <string>

#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/validators/gemm/fuzz_result.hpp>

namespace lw::microbench {

/// What an entry's `problem` says after the shape, type and layout, such as " -> f32, 8 batches, bias". No other field
/// holds the strides, the scalars or the fusion.
std::string problem_details(const support::Json& gemm);

/// Whether the entry shows one technique on a kernel that was held back for it, and so is no measure of the GEMM.
bool is_step(const support::Json& gemm);

/// Whether the entry's rows are not aligned, so that cuBLASLt was timed on padded ones too. Its ratio is then large.
bool is_unaligned(const support::Json& gemm);

/// Of one or more ratios.
double geometric_mean(std::span<const double> ratios);

/// A result of `gemm`, for a terminal: the rates, the kernels, and any failures.
std::string gemm_text(const support::Json& result, bool colour = false);

}  // namespace lw::microbench
