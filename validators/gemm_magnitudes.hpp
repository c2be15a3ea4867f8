// The sizes of the verifier's inputs.
#pragma once

#include <array>

#include <lanewise/gemm/problem.hpp>

namespace lw::validators::detail {

/// Of A and B, where a problem is scaled.
inline constexpr std::array<float, 2> scales{0.25F, 2};

inline double deviation_of(Type type) { return type == Type::s8 ? 32 : 1; }
inline double gain_of(const gemm::Problem& problem) {
  return problem.alpha * (problem.scaled ? scales[0] * scales[1] : 1);
}

}  // namespace lw::validators::detail
