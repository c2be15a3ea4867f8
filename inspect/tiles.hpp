// `tiles`: whether a tile is legal, and what it costs.
#pragma once

#include <string>

#include <lanewise/inspect/nearest_tiles.hpp>
#include <lanewise/microbench/gemm/tune_result.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::inspect {

/// The result that `tiles --json` prints. With `compile`, it holds what ptxas reports for a legal tile.
support::Json advise(Arch arch, const gemm::Problem& problem, const gemm::Choice& choice, bool compile = false);

/// The same for the kernel that dispatch would choose for `problem`'s shape, untuned, with the runners-up as
/// suggestions.
support::Json advise_for_shape(const runtime::Device& device, const gemm::Problem& problem, const gemm::Choice& choice,
                               bool compile = false);

/// Whether the tile that either result is about is legal.
bool found_legal(const support::Json& advice);

/// The result of `tiles`: the verdict, what the tile costs, and other choices.
std::string tiles_text(const support::Json& result, bool colour);

}  // namespace lw::inspect
