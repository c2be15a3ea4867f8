// The entries of a result of `gemm`.
#pragma once

#include <array>
#include <span>
#include <string>

#include <lanewise/formats/results.hpp>

namespace lw::formats {

/// A's letter, then B's: t for row-major and n for column-major.
inline constexpr std::array gemm_layout_names{"tn", "nn", "nt", "tt"};

/// In a problem's text, these come before D's type and before each further detail.
inline constexpr const char* output_mark = " -> ";
inline constexpr const char* detail_mark = ", ";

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
