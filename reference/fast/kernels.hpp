// Vectorised multiplies for the parameters that real GPUs have. Tests hold them to the plain path of trace.hpp.
#pragma once

#include <span>

#include <lanewise/reference/multiply.hpp>

namespace lw::reference::fast {

struct FastMultiply {
  const Form& form;
  const Numerics& numerics;
  const Matrices& operands;
  bool negated;       ///< Whether the products change sign.
  std::span<Bits> d;  ///< Holds C on entry.
};

// Each returns false, having done nothing, for parameters that it does not cover.
bool try_aligned_blocks(const FastMultiply& problem);
bool try_aligned_groups(const FastMultiply& problem);
bool try_fma_chain(const FastMultiply& problem);
bool try_fma_blocks(const FastMultiply& problem);
bool try_integer(const FastMultiply& problem);

inline bool try_multiply(const FastMultiply& problem) {
  if (problem.numerics.flushes_inputs || problem.numerics.flushes_results) return false;
  switch (problem.numerics.scheme) {
    case Scheme::aligned_blocks:
      return problem.numerics.group_size > 1 ? try_aligned_groups(problem) : try_aligned_blocks(problem);
    case Scheme::fma_chain:
      return try_fma_chain(problem);
    case Scheme::fma_blocks:
      return try_fma_blocks(problem);
    case Scheme::integer:
      break;
  }
  return try_integer(problem);
}

}  // namespace lw::reference::fast
