// The kernels that dispatch considers, and which of them could suit a shape.
#pragma once

#include <vector>

#include <lanewise/gemm/config/choice.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::gemm {

/// The usual ways to fill the block, operands, cluster, partitioner and band of a choice that names its pipeline. They
/// do not depend on the problem's shape, and some may be illegal.
std::vector<Choice> variants_of(const Problem& problem, const Choice& choice);

/// A quick guess at the time of a wgmma block under its best partitioner, in no unit. Dispatch takes the cost model
/// only to the likeliest blocks, since a new shape must be planned in microseconds.
double rough_time(const runtime::Device& device, const Problem& problem, const Config& config);

/// Whether what `choice` left open in one of its variants makes sense for this shape and GPU.
bool is_worth_trying(const runtime::Device& device, const Problem& problem, const Choice& choice, const Config& config);

}  // namespace lw::gemm
