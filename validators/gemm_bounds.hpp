// The sizes of the verifier's inputs, and how far from the reference a right GEMM can be on them.
#pragma once

#include <array>

#include <lanewise/validators/gemm.hpp>

namespace lw::validators::detail {

/// Of A and B, where a problem is scaled.
inline constexpr std::array<float, 2> scales{0.25F, 2};

inline double deviation_of(Type type) { return type == Type::s8 ? 32 : 1; }
inline double gain_of(const gemm::Problem& problem) {
  return problem.alpha * (problem.scaled ? scales[0] * scales[1] : 1);
}

/// Small integers give exact bits unless the epilogue rounds along the way.
GemmErrorBound integer_bound(const gemm::Problem& problem);

}  // namespace lw::validators::detail
