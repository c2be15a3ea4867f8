#include <lanewise/gemm/dispatch/cost.hpp>

#include <algorithm>
#include <cmath>

#include <lanewise/fragments/wavefronts.cuh>
#include <lanewise/gemm/config/rules.cuh>

namespace lw::gemm {

int Occupancy::blocks() const { return std::min({by_threads, by_registers, by_shared}); }

Occupancy occupancy_of(const Config& config, std::optional<int> counted_registers) {
  const SmLimits limits = limits_of(config.arch);
  // Given the room, ptxas takes about twice what it needs.
  const int estimate = uses_tma(config.pipeline) ? least_registers(config) + 32 : 2 * least_registers(config);
  const int registers = round_up(counted_registers.value_or(std::min(estimate, register_budget(config))), 8);
  return {std::min(limits.threads / threads(config), limits.blocks),
          trades_registers(config) ? 1 : std::max(SmLimits::registers / (registers * threads(config)), 1),
          (limits.shared_bytes_per_block + SmLimits::reserved_shared_bytes) /
              (shared_bytes(config) + SmLimits::reserved_shared_bytes)};
}

int expected_resident(const runtime::Device& device, const Config& config) {
  // A cluster lies within one group of SMs, and the groups' sizes are seldom multiples of more than 2.
  const int size = config.tile.cluster.size();
  const int usable = size <= 2 ? device.sm_count : size % 4 == 0 ? device.sm_count * 10 / 11 : device.sm_count * 9 / 10;
  return std::max(usable * occupancy_of(config).blocks() / size, 1);
}

namespace {

// Round figures for an H100, in SM cycles. Only their ratios matter, and those change slowly between GPUs.
constexpr double cycles_a_nanosecond = 1.8;
constexpr double half_multiply_adds = 1330;    // An SM's, each cycle, by mma on 16-bit types.
constexpr double tensor_multiply_adds = 4096;  // The same by tcgen05, as published for a B200.
constexpr double core_multiply_adds = 128;     // The same for f32 on CUDA cores, and for f64.
constexpr double l2_rate = 55;                 // Into one SM, each cycle.
constexpr double shared_bytes_read = wavefront_bytes;
constexpr double memory_bytes_per_sm = 12;
constexpr double store_bytes = 32;
constexpr double launch_cycles = 3000;
constexpr double barrier_cycles = 60;
constexpr double latency_cycles = 1200;  // Of a load from memory.
constexpr double spill_penalty = 10;     // Not a measurement: it ranks such a kernel behind those that fit.

double multiply_adds_per_cycle(const Config& config) {
  if (is_one_of(config.type, Type::f32, Type::f64)) return core_multiply_adds;
  return (config.pipeline == PipelineKind::tcgen05 ? tensor_multiply_adds : half_multiply_adds) * 2 /
         bytes(config.type);
}

/// Whether mma's main loop has too few registers, so that ptxas may spill in it.
bool may_spill(const Config& config) {
  if (config.pipeline != PipelineKind::mma) return false;
  const Tile& tile = config.tile;
  const int sums = accumulator_registers(config);
  // Products on their way to the sums. The deeper the stage, the further ahead ptxas starts them.
  const int products = promotes(config) ? sums * (tile.block.k / multiply_form(config).shape.k) / 2 : 0;
  const int two_slices = 2 * (tile.warp.m + tile.warp.n) * slice_bytes / (warp_lanes * 4);
  const int pointers = 2 * stage_bytes(config) / (threads(config) * tile.copy_bytes);
  constexpr int shared_addresses = 12;
  // Stream-K's place among the tiles. From sm_100 on, the compiler keeps far more of it in each thread's registers.
  const int place = config.partition != PartitionKind::stream_k ? 0 : config.arch.sm < 100 ? 24 : 56;
  return sums + products + 4 * scaled_rows(config) + two_slices + pointers + shared_addresses + place >
         register_budget(config);
}

/// One block's time for one stage, with an SM to itself: its multiplies, its reads of shared memory or its loads.
double stage_cycles(const Config& config, const Problem& problem, int blocks_together) {
  const Tile& tile = config.tile;
  const double line_bytes = tile.block.k * bytes(config.type);
  // Too few warps leave some of an SM's schedulers idle.
  const double busy = std::min(1.0, 1.0 * blocks_together * consumer_warps(config) / SmLimits::quarters);
  const double multiplies = 1.0 * tile.block.m * tile.block.n * tile.block.k / multiply_adds_per_cycle(config) / busy;
  double reads = consumers(tile) * (tile.warp.m + tile.warp.n) * line_bytes / shared_bytes_read;
  if (config.pipeline == PipelineKind::simt) {
    reads = multiplies * (1 + 1.0 * (tile.thread.m + tile.thread.n) / (tile.thread.m * tile.thread.n));
  }
  if (config.pipeline == PipelineKind::tcgen05) reads = stage_bytes(config) / shared_bytes_read;
  const int loaded_cols = tile.block.n / cta_group(config);
  const double lines = std::min(tile.block.m, problem.m) + std::min(loaded_cols, problem.n);
  const double waits = latency_cycles / (tile.stages - 1) / blocks_together;
  // Data that moves less far draws less power, so of two tiles that keep up the larger is a little faster.
  return std::max({multiplies, reads, lines * line_bytes / l2_rate, waits}) + barrier_cycles / blocks_together +
         0.3 * (tile.block.m + loaded_cols) * line_bytes / l2_rate;
}

/// Stages and works of the cluster with the most to do.
std::pair<double, double> longest_share(const Config& config, const Schedule& schedule, int steps, int at_once) {
  if (splits_every_tile(config.partition)) {
    const int works = ceil_div(schedule.tiles * schedule.parts, at_once);
    return {1.0 * works * ceil_div(steps, schedule.parts), works};
  }
  const int works = ceil_div(schedule.whole_tiles, at_once);
  const int rest = schedule.tiles - schedule.whole_tiles;
  if (rest == 0) return {1.0 * works * steps, works};
  return {1.0 * works * steps + ceil_div(rest * steps, std::min(schedule.parts, at_once)), works + 2};
}

}  // namespace

double expected_cycles(const runtime::Device& device, const Config& config, const Problem& problem,
                       const Schedule& schedule, const StoreTraits& traits, const Coefficients& fitted) {
  if (schedule.clusters == 0) return 0;
  const int sms = std::max(device.sm_count, 1);
  if (uses_wgmma(config.pipeline))
    return cycles_a_nanosecond * expected_nanoseconds(device, config, problem, schedule, traits, fitted);
  const Tile& tile = config.tile;
  const int together = std::min(occupancy_of(config).blocks(), ceil_div(schedule.clusters, sms));
  const auto [stages, works] =
      longest_share(config, schedule, ceil_div(problem.k, tile.block.k), ceil_div(sms, cta_group(config)));
  const double filled = std::min(1.0, 1.0 * problem.m / tile.block.m) * std::min(1.0, 1.0 * problem.n / tile.block.n);
  const Type stored = schedule.finish_blocks > 0 ? sum_type(config.type) : config.out;
  const double store = filled * tile.block.m * tile.block.n * bytes(stored) / store_bytes;
  const double on_sms = stages * stage_cycles(config, problem, together) + works * (store + 200);

  const double memory_rate = memory_bytes_per_sm * sms;
  const double traffic = problem.batches * ((1.0 * problem.m + problem.n) * problem.k * bytes(config.type) +
                                            1.0 * problem.m * problem.n * bytes(config.out));
  const double in_memory = traffic / memory_rate;
  const double finishing = schedule.partial_bytes == 0
                               ? 0
                               : launch_cycles + filled * static_cast<double>(schedule.partial_bytes) / memory_rate;
  // The lesser limit still costs something, because the two never overlap perfectly.
  const double cycles = launch_cycles + std::max(on_sms, in_memory) + 0.1 * std::min(on_sms, in_memory) + finishing;
  // Blocks at different depths of k share fewer loads in L2.
  return cycles * (splits_tiles(config.partition) ? 1.03 : 1) * (may_spill(config) ? spill_penalty : 1);
}

}  // namespace lw::gemm
