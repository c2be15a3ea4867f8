// The target for a user's kernel, where none is named.
#pragma once

#include <string_view>
#include <vector>

#include <lanewise/emulator/ptx/program.hpp>
#include <lanewise/ptx_atoms/targets.cuh>
#include <lanewise/runtime/ptxas_report.hpp>

namespace lw::validators::kernel_check {

/// No older target is assumed unless the kernel exists only for that.
inline constexpr Arch oldest_assumed{80};

/// Kernels often hide newer instructions behind __CUDA_ARCH__, where an older target would compile them away.
std::vector<Arch> candidate_archs(std::string_view source);

/// Whether a kernel stores nothing, and prints nothing unless it then traps.
bool does_nothing(const emulator::Program& program);

bool wants_other_target(const std::vector<runtime::PtxasError>& refusals);

}  // namespace lw::validators::kernel_check
