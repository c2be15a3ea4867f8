// The H100 SXM, which stands in for a GPU where there is none.
#pragma once

#include <lanewise/ptx_atoms/targets.cuh>

namespace lw {

inline constexpr Arch h100_arch{90};
inline constexpr int h100_sms = 132;
inline constexpr int h100_l2_bytes = 50 << 20;

}  // namespace lw
