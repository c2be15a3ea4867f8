// The entries of a result of `gemm`.
#pragma once

#include <array>
#include <span>
#include <string>

#include <lanewise/formats/gemm_marks.hpp>
#include <lanewise/formats/results.hpp>

namespace lw::formats {

/// What an entry's `problem` says after the shape, type and layout, such as " -> f32, 8 batches, bias". No other field
/// holds the strides, the scalars or the fusion.
std::string problem_details(const Json& gemm);

/// Whether the entry shows one technique on a kernel that was held back for it, and so is no measure of the GEMM.
bool is_step(const Json& gemm);

/// Whether the entry's rows are not aligned, so that cuBLASLt was timed on padded ones too. Its ratio is then large.
bool is_unaligned(const Json& gemm);

/// Of one or more ratios.
double geometric_mean(std::span<const double> ratios);

}  // namespace lw::formats
