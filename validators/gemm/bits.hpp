// Holding a sample of a GEMM's outputs to the host's prediction, bit for bit.
#pragma once

#include <cstdint>
#include <string>

#include <lanewise/gemm/plan.hpp>

namespace lw::validators {

struct BitCheck {
  int compared = 0;     ///< None if the kernel's bits cannot be predicted, or this GPU's arithmetic is not known.
  std::string failure;  ///< A sentence, or empty.
};

/// D holds what `plan` made of `arguments`, in which a sparse B is the dense one. The sample has D's first and last
/// patches, and others drawn from `seed`.
BitCheck check_bits(const gemm::Plan& plan, const gemm::Arguments& arguments, std::uint64_t seed);

}  // namespace lw::validators
