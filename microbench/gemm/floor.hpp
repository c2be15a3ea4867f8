// An estimate of the least time that any kernel needs for a GEMM.
#pragma once

#include <optional>

#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::microbench {

/// A launch, plus the longer of moving each tensor through DRAM once and multiplying at the rate that power allows.
/// That rate cannot be derived from what the driver tells, so this is unset for types and GPUs where it is not known.
std::optional<double> floor_seconds(const runtime::Device& device, const gemm::Problem& problem);

}  // namespace lw::microbench
