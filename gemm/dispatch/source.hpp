// From a configuration to a kernel's name, source and atoms, and the problems that it supports.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/gemm/config/memory.cuh>
#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/gemm/dispatch/schedule.hpp>
#include <lanewise/ptx_atoms/tcgen05/form.cuh>
#include <lanewise/runtime/compiler/compiler.hpp>

namespace lw::gemm {

/// The forms that the kernel is built from.
std::vector<Form> atoms_of(const Config& config);
/// Those of the other catalogue.
std::vector<tcgen05::Form> tensor_atoms_of(const Config& config);
std::vector<std::string> atom_spellings(const Config& config);

/// A sentence that says why that kernel cannot compute `problem`, if it cannot.
std::optional<std::string> why_unsupported(const Config& config, const Fusion& fusion, const Problem& problem);

/// Such as "wgmma_bf16_tn_128x256x64_w64x256_s4_c2x1_b16_tma".
std::string kernel_name(const Config& config, const Fusion& fusion = {});
/// A launch brings the band in its `Params`, so kernels that differ only in that share one source, with this
/// configuration. Its symbol is the name without the band.
Config as_compiled(Config config);
std::string kernel_symbol(const Config& config, const Fusion& fusion = {});
/// The symbol of the kernel that adds up split tiles. It is in the same source.
inline constexpr const char* finish_kernel_name = "gemm_finish";
runtime::Source kernel_source(const Config& config, Arch target, const Fusion& fusion = {});

/// Its class in functors.cuh.
const char* functor_of(Activation kind);

namespace detail {
/// All of a fusion that is compiled into a kernel.
std::string compiled_part(const Config& config, const Fusion& fusion);
}  // namespace detail

}  // namespace lw::gemm
