#pragma once

#include <string>
#include <vector>

#include <lanewise/gemm/config.cuh>

namespace lw::gemm {

/// The forms that the kernel is built from.
std::vector<Form> atoms_of(const Config& config);
std::vector<std::string> atom_spellings(const Config& config);

}  // namespace lw::gemm
