// The cost model that ranks kernels, and how many blocks of each fit on a GPU.
#pragma once

#include <optional>

#include <lanewise/gemm/config/memory.cuh>
#include <lanewise/gemm/dispatch/schedule.hpp>
#include <lanewise/gemm/dispatch/wgmma_cost.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::gemm {

/// Blocks that an SM holds, by each resource. Registers are estimated unless the compiler has counted them.
struct Occupancy {
  int by_threads = 0;
  int by_registers = 0;
  int by_shared = 0;

  [[nodiscard]] int blocks() const;
};

Occupancy occupancy_of(const Config& config, std::optional<int> counted_registers = {});

/// Clusters that should fit on `device` at once.
int expected_resident(const runtime::Device& device, const Config& config);

/// In SM cycles, without repacking.
double expected_cycles(const runtime::Device& device, const Config& config, const Problem& problem,
                       const Schedule& schedule, const StoreTraits& traits, const Coefficients& fitted = {});

}  // namespace lw::gemm
