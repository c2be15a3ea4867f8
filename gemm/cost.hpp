// A model of a kernel's time, good for ranking kernels that have not been timed. It needs no GPU.
#pragma once

#include <lanewise/gemm/occupancy.hpp>
#include <lanewise/gemm/schedule.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::gemm {

/// In SM cycles, without repacking.
double expected_cycles(const runtime::Device& device, const Config& config, const Problem& problem,
                       const Schedule& schedule);

}  // namespace lw::gemm
