// The kernel that a configuration stands for: its name, its source and its atoms.
#pragma once

#include <string>
#include <vector>

#include <lanewise/gemm/config.cuh>
#include <lanewise/runtime/compiler.hpp>

namespace lw::gemm {

/// Such as "wgmma_bf16_tn_128x256x64_w64x256_s4_c2x1_b16_tma". It is the kernel's symbol too.
std::string kernel_name(const Config& config);
runtime::Source kernel_source(const Config& config, Arch target);

/// Whether the grid is sized to the GPU rather than to the problem.
bool is_persistent(const Config& config);

/// The forms that the kernel is built from.
std::vector<Form> atoms_of(const Config& config);

}  // namespace lw::gemm
