// Plans for callers whose shapes keep changing.
#pragma once

#include <functional>
#include <vector>

#include <lanewise/gemm/plan.hpp>

namespace lw::gemm {

/// Called with a kernel's source just before that is compiled, or read from the cache.
using BeforeLoading = std::function<void(const runtime::Device&, const runtime::Source&)>;

/// Dispatch's plan for `problem` on that GPU, which it may make the thread's current one. Plans of many shapes share a
/// kernel. It stays loaded until the process ends, since a captured graph may launch it at any time.
Plan cached_plan(int gpu, const Problem& problem, const BeforeLoading& before_loading);

/// The other kernels that dispatch chooses if only m changes, as a count of tokens does, the likeliest first. There are
/// none for batches or a column-major A, whose m is seldom such a count.
std::vector<runtime::Source> sources_for_other_m(const runtime::Device& device, const Problem& problem);

}  // namespace lw::gemm
