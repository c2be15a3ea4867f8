// The cost model of the wgmma pipelines: what a kernel asks of the GPU, and what each part of that costs.
#pragma once

#include <lanewise/gemm/dispatch/schedule.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::gemm {

/// Nanoseconds, or plain factors. `lanewise fit` finds them, and these are an H100 SXM's. They are fitted to make the
/// first choice fast, so each is only roughly what its name says. A line is 128 bytes of a stage.
struct Coefficients {
  // NOLINTBEGIN(modernize-use-std-numbers): a fitted value may lie near any constant.
  // A launch
  double launch = 2462;
  double cluster_launch = 179.3;

  // One stage
  double multiply = 0.5433;
  double lone_warpgroup = 0.1073;
  double short_pingpong = 0.1358;
  double promotion_wait = 53.8;
  double promoted_column = 0.1635;
  double shared_line = 0.3159;
  double sent_line = 0.3028;
  double landed_line = 0.7533;
  double fresh_line = 1.056;
  double latency = 970.2;
  double first_stage = 0.3122;
  double cluster_latency = 0.1627;

  // A GPC's port to L2, and the reads that could merge there but do not
  double port_line = 0.1366;
  double unmerged = 0.3747;
  double drift = 0.8324;
  double across_drift = 1.168;
  double stream_k_drift = 0.8855;

  // Lines that straddle cache lines, being aligned to only 32 or 16 bytes, or that the matrix cuts short
  double unmerged_32 = 0.2924;
  double unmerged_16 = 0.9726;
  double sent_line_16 = 1.389;
  double landed_straddling = 0.1375;
  double cut_line = 1.716;

  // Storing a tile
  double tile_change = 209.5;
  double changed_element = 0.009442;
  double prompt_element = 0.004355;
  double paced_element = 0.007388;
  double paced_tile = 218.6;
  double last_element = 0.0281;
  double narrow_strips = 0.5173;
  double narrow_split_sectors = 1.018;
  double narrow_turn_element = 0.01927;
  double split_sector_store = 1.02;
  double transposed_store = 0.9892;
  double thin_boxes = 0.7502;

  // The same, for 32-bit sums that threads store directly
  double wide_store = 2.186;
  double wide_transposed_store = 3.613;
  double wide_pingpong = 0.3777;

  // Memory
  double memory_byte = 0.0003419;
  double reread = 1.119;
  double write = 1.101;

  // Power
  double multiply_energy = 0.275;
  double promoted_energy = 1.209;
  double integer_energy = 0.7071;
  double shared_energy = 0.1551;
  double port_energy = 0.03027;
  double cluster_energy = 0.01266;
  double memory_energy = 1.778e-06;
  double idle_energy = 0.4161;

  // Stream-K and split-K
  double relay = 2139;
  double relay_element = 0.06341;
  double finish_launch = 1839;
  double slot_element = 0.07002;
  double finish_part = 84.62;
  double finish_byte = 0.0004231;
  double inbox_part = 10.25;
  double inbox_element = 0.1472;
  // NOLINTEND(modernize-use-std-numbers)
};

struct CoefficientName {
  const char* name;
  double Coefficients::* member;
};

#define LW_NAMED(member) {#member, &Coefficients::member}
inline constexpr CoefficientName coefficient_names[] = {LW_NAMED(launch),
                                                        LW_NAMED(cluster_launch),
                                                        LW_NAMED(multiply),
                                                        LW_NAMED(lone_warpgroup),
                                                        LW_NAMED(short_pingpong),
                                                        LW_NAMED(promotion_wait),
                                                        LW_NAMED(promoted_column),
                                                        LW_NAMED(shared_line),
                                                        LW_NAMED(sent_line),
                                                        LW_NAMED(landed_line),
                                                        LW_NAMED(fresh_line),
                                                        LW_NAMED(latency),
                                                        LW_NAMED(first_stage),
                                                        LW_NAMED(cluster_latency),
                                                        LW_NAMED(port_line),
                                                        LW_NAMED(unmerged),
                                                        LW_NAMED(drift),
                                                        LW_NAMED(across_drift),
                                                        LW_NAMED(stream_k_drift),
                                                        LW_NAMED(unmerged_32),
                                                        LW_NAMED(unmerged_16),
                                                        LW_NAMED(sent_line_16),
                                                        LW_NAMED(landed_straddling),
                                                        LW_NAMED(cut_line),
                                                        LW_NAMED(tile_change),
                                                        LW_NAMED(changed_element),
                                                        LW_NAMED(prompt_element),
                                                        LW_NAMED(paced_element),
                                                        LW_NAMED(paced_tile),
                                                        LW_NAMED(last_element),
                                                        LW_NAMED(narrow_strips),
                                                        LW_NAMED(narrow_split_sectors),
                                                        LW_NAMED(narrow_turn_element),
                                                        LW_NAMED(split_sector_store),
                                                        LW_NAMED(transposed_store),
                                                        LW_NAMED(thin_boxes),
                                                        LW_NAMED(wide_store),
                                                        LW_NAMED(wide_transposed_store),
                                                        LW_NAMED(wide_pingpong),
                                                        LW_NAMED(memory_byte),
                                                        LW_NAMED(reread),
                                                        LW_NAMED(write),
                                                        LW_NAMED(multiply_energy),
                                                        LW_NAMED(promoted_energy),
                                                        LW_NAMED(integer_energy),
                                                        LW_NAMED(shared_energy),
                                                        LW_NAMED(port_energy),
                                                        LW_NAMED(cluster_energy),
                                                        LW_NAMED(memory_energy),
                                                        LW_NAMED(idle_energy),
                                                        LW_NAMED(relay),
                                                        LW_NAMED(relay_element),
                                                        LW_NAMED(finish_launch),
                                                        LW_NAMED(slot_element),
                                                        LW_NAMED(finish_part),
                                                        LW_NAMED(finish_byte),
                                                        LW_NAMED(inbox_part),
                                                        LW_NAMED(inbox_element)};
#undef LW_NAMED
static_assert(std::size(coefficient_names) * sizeof(double) == sizeof(Coefficients), "Name every coefficient.");

/// How a kernel stores its tiles. It takes longer to find than the cost does, so dispatch keeps it.
struct StoreTraits {
  double narrowness = 0;  ///< Of the pieces of D's rows, from 0 for whole cache lines.
  int strip_cols = 1;
  double strips = 0;        ///< Of each warp.
  double prompt_share = 1;  ///< Of a tile, which cannot wait in registers for the next tile to start.
};
StoreTraits store_traits(const Config& config);

/// Without repacking.
double expected_nanoseconds(const runtime::Device& device, const Config& config, const Problem& problem,
                            const Schedule& schedule, const StoreTraits& store, const Coefficients& model);

}  // namespace lw::gemm
