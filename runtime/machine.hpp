#pragma once

#include <lanewise/formats/results.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::runtime {

/// The GPU, driver and compiler, as results and recordings name them.
formats::Machine describe_machine(const Device& device);

}  // namespace lw::runtime
