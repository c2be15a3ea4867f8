// The kernel that a configuration stands for: its name, its source, its atoms and the problems that it takes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/gemm/problem.hpp>
#include <lanewise/runtime/compiler.hpp>

namespace lw::gemm {

/// Such as "wgmma_bf16_tn_128x256x64_w64x256_s4_c2x1_b16_tma". It is the kernel's symbol too.
std::string kernel_name(const Config& config, const Fusion& fusion = {});
/// The symbol of the kernel that adds up split tiles. It is in the same source.
inline constexpr const char* finish_kernel_name = "gemm_finish";
runtime::Source kernel_source(const Config& config, Arch target, const Fusion& fusion = {});

/// The kernels that repack operands. `repack_kernel_name` picks one.
runtime::Source repack_source(Arch target);
std::string repack_kernel_name(int element_bytes);

/// The forms that the kernel is built from.
std::vector<Form> atoms_of(const Config& config);

/// A sentence that says why that kernel cannot compute `problem`, if it cannot.
std::optional<std::string> why_unsupported(const Config& config, const Fusion& fusion, const Problem& problem);

}  // namespace lw::gemm
