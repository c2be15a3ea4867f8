#include <lanewise/gemm/occupancy.hpp>

#include <algorithm>

#include <lanewise/gemm/rules.cuh>

namespace lw::gemm {

int Occupancy::blocks() const { return std::min({by_threads, by_registers, by_shared}); }

Occupancy occupancy_of(const Config& config, std::optional<int> counted_registers) {
  const SmLimits limits = limits_of(config.arch);
  // Given the room, ptxas takes about twice what it needs.
  const int estimate = uses_wgmma(config.pipeline) ? least_registers(config) + 32 : 2 * least_registers(config);
  const int registers = round_up(counted_registers.value_or(std::min(estimate, register_budget(config))), 8);
  return {std::min(limits.threads / threads(config), limits.blocks),
          trades_registers(config) ? 1 : std::max(SmLimits::registers / (registers * threads(config)), 1),
          (limits.shared_bytes_per_block + SmLimits::reserved_shared_bytes) /
              (shared_bytes(config) + SmLimits::reserved_shared_bytes)};
}

int expected_resident(const runtime::Device& device, const Config& config) {
  // A cluster lies within one group of SMs, and the groups' sizes are seldom multiples of more than 2.
  const int size = config.tile.cluster.size();
  const int usable = size > 2 ? device.sm_count * 10 / 11 : device.sm_count;
  return std::max(usable * occupancy_of(config).blocks() / size, 1);
}

}  // namespace lw::gemm
