// The result of `tiles`: whether a tile is legal, what it costs, and the nearest that are. It needs no GPU.
#pragma once

#include <lanewise/formats/results.hpp>
#include <lanewise/gemm/nearest.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::gemm {

/// The result that `tiles --json` prints. With `compile`, it holds what ptxas reports for a legal tile.
formats::Json advise(Arch arch, const Problem& problem, const Choice& choice, bool compile = false);

/// The same for the kernel that dispatch would choose for `problem`'s shape, untuned, with the runners-up as
/// suggestions.
formats::Json advise_for_shape(const runtime::Device& device, const Problem& problem, const Choice& choice,
                               bool compile = false);

/// Whether the tile that either result is about is legal.
bool found_legal(const formats::Json& advice);

}  // namespace lw::gemm
