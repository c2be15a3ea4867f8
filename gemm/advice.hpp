// Whether a tile is legal, what it costs, and the nearest that are. It needs no GPU.
#pragma once

#include <lanewise/formats/results.hpp>
#include <lanewise/gemm/choice.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::gemm {

/// The kernel that `choice` means where each gap may take any value. It is illegal only if no values make it legal.
Config any_config(Arch arch, const Problem& problem, const Choice& choice);

/// Legal choices that differ little from the illegal `choice`, nearest first.
std::vector<Choice> nearest_legal(Arch arch, const Problem& problem, const Choice& choice);

/// The result that `tiles --json` prints. With `compile`, it holds what ptxas reports for a legal tile.
formats::Json advise(Arch arch, const Problem& problem, const Choice& choice, bool compile = false);

/// The same for the kernel that dispatch would choose for `problem`'s shape, untuned, with the runners-up as
/// suggestions.
formats::Json advise_for_shape(const runtime::Device& device, const Problem& problem, const Choice& choice,
                               bool compile = false);

}  // namespace lw::gemm
