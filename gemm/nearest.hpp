// The legal kernels nearest to a choice. It needs no GPU.
#pragma once

#include <vector>

#include <lanewise/gemm/choice.hpp>

namespace lw::gemm {

inline constexpr std::size_t most_suggestions = 5;

/// Each pipeline and block that the gaps allow. Pipelines that cannot take the type or target stay only if none can.
std::vector<Choice> ways_to_read(Arch arch, const Problem& problem, const Choice& choice);

/// The kernel that `choice` means where each gap may take any value. It is illegal only if no values make it legal.
Config any_config(Arch arch, const Problem& problem, const Choice& choice);

/// Legal choices that differ little from the illegal `choice`, nearest first.
std::vector<Choice> nearest_legal(Arch arch, const Problem& problem, const Choice& choice);

}  // namespace lw::gemm
