#pragma once

#include <array>

namespace lw::formats {

/// A's letter, then B's: t for row-major and n for column-major.
inline constexpr std::array gemm_layout_names{"tn", "nn", "nt", "tt"};

/// In a problem's text, these come before D's type and before each further detail.
inline constexpr const char* output_mark = " -> ";
inline constexpr const char* detail_mark = ", ";

}  // namespace lw::formats
