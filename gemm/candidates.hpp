// The kernels that are worth trying on a problem.
#pragma once

#include <vector>

#include <lanewise/gemm/choice.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::gemm {

/// Of a stage whose lines fill the widest swizzle.
constexpr int usual_depth(Type type) { return widest_slab_bytes / bytes(type); }

/// For a choice that names its pipeline: each of `blocks_to_try` with each partitioner and cluster worth a try.
std::vector<Choice> variants_of(const runtime::Device& device, const Problem& problem, const Choice& choice);

}  // namespace lw::gemm
