// The legal kernels nearest to a choice. It needs no GPU.
#pragma once

#include <vector>

#include <lanewise/gemm/config/choice.hpp>

namespace lw::inspect {

inline constexpr std::size_t most_suggestions = 5;

/// Each pipeline and block that the gaps allow. Pipelines that cannot take the type or target stay only if none can.
std::vector<gemm::Choice> ways_to_read(Arch arch, const gemm::Problem& problem, const gemm::Choice& choice);

/// The kernel that `choice` means where each gap may take any value. It is illegal only if no values make it legal.
gemm::Config any_config(Arch arch, const gemm::Problem& problem, const gemm::Choice& choice);

/// Legal choices that differ little from the illegal `choice`, nearest first.
std::vector<gemm::Choice> nearest_legal(Arch arch, const gemm::Problem& problem, const gemm::Choice& choice);

}  // namespace lw::inspect
