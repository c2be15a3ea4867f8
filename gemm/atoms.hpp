#pragma once

#include <vector>

#include <lanewise/gemm/config.cuh>

namespace lw::gemm {

/// The forms that the kernel is built from.
std::vector<Form> atoms_of(const Config& config);

}  // namespace lw::gemm
