// The time of a wgmma or pingpong kernel, by a model that was fitted to an H100. It needs no GPU.
#pragma once

#include <lanewise/gemm/dispatch/schedule.hpp>

namespace lw::gemm::detail {

/// With any kernel that finishes split tiles, but without repacking, which is the same for all.
double wgmma_nanoseconds(const Config& config, const Problem& problem, const Schedule& schedule, int sm_count);

}  // namespace lw::gemm::detail
