// Internal to this layer: the most that the hardware can do.
#pragma once

#include <optional>

#include <lanewise/ptx_atoms/form.cuh>
#include <lanewise/runtime/device.hpp>

namespace lw::microbench {

/// Multiply-adds that an SM of this product can do in a clock, if that is published.
std::optional<double> peak_multiply_adds(const Form& form, const runtime::Device& device);

/// In GB/s, if the driver tells the clock and the bus.
std::optional<double> dram_peak(const runtime::Device& device);

/// Bytes that shared memory serves in a clock.
double shared_peak(Arch arch);

}  // namespace lw::microbench
