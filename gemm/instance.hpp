// The kernel that a configuration stands for: its name and its source.
#pragma once

#include <string>

#include <lanewise/gemm/atoms.hpp>
#include <lanewise/gemm/problem.hpp>
#include <lanewise/gemm/repacking.hpp>
#include <lanewise/gemm/support.hpp>
#include <lanewise/runtime/compiler.hpp>

namespace lw::gemm {

/// Such as "wgmma_bf16_tn_128x256x64_w64x256_s4_c2x1_b16_tma". It is the kernel's symbol too.
std::string kernel_name(const Config& config, const Fusion& fusion = {});
/// The symbol of the kernel that adds up split tiles. It is in the same source.
inline constexpr const char* finish_kernel_name = "gemm_finish";
runtime::Source kernel_source(const Config& config, Arch target, const Fusion& fusion = {});

namespace detail {
/// All of a fusion that is compiled into a kernel.
std::string compiled_part(const Config& config, const Fusion& fusion);
}  // namespace detail

}  // namespace lw::gemm
