#pragma once

#include <lanewise/gemm/plan.hpp>

namespace lw::gemm {

/// Dispatch's plan for `problem` on that GPU. Plans of many shapes share a kernel, which stays loaded until the process
/// ends.
Plan cached_plan(int gpu, const Problem& problem);

}  // namespace lw::gemm
