// The cost model of the wgmma pipelines: what a kernel asks of the GPU, and what each part of that costs.
#pragma once

#include <lanewise/gemm/dispatch/schedule.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::gemm {

/// Nanoseconds, or plain factors. `lanewise fit` finds them, and these are an H100 SXM's. They are fitted to make the
/// first choice fast, so each is only roughly what its name says. A line is 128 bytes of a stage.
struct Coefficients {
  // A launch
  double launch = 2788.4;
  double cluster_launch = 255.1;
  double second_warpgroup_launch = 139.46;
  double wide_cluster_launch = 88.33;
  double first_line = 0.10706;

  // One stage
  double multiply = 0.44007;
  double lone_warpgroup = 0.026107;
  double issue_for_each_block = 4.4274;
  double unicast_straddling = 0.90475;
  double unpaired = 0.9755;
  double empty_gpu = 0.062576;
  double unicast_drift = 0.79531;
  double empty_gpu_landing = 1.2596;
  double short_pingpong = 0.38088;
  double sent_line = 0.4018;
  double sent_line_32 = 1.3665;
  double sent_line_16 = 1.7198;
  double landed_line = 0.19551;
  double landed_line_32 = 0.51573;
  double landed_line_16 = 0.83839;
  double shared_line = 0.19835;
  double latency = 772.58;
  double cluster_latency = 0.18311;
  double stage_turn = 9.5197;

  // Storing a tile
  double tile_change = 651.61;
  double changed_element = 0.0022471;
  double paced_element = 0.024929;
  double last_element = 0.045027;
  double last_strip = 4.6395;
  double narrow_strips = 0.18727;
  double narrow_pingpong = 3.5836;
  double split_sector_store = 1.4579;
  double transposed_store = 1.2011;

  // L2 and memory
  double l2_line = 0.0095704;
  double l2_factor_32 = 1.1862;
  double l2_factor_16 = 1.8289;
  double merged_a = 0.89226;
  double stream_k_l2 = 0.96828;
  double memory_byte = 0.00034536;
  double reread = 2.1176;
  double write = 1.3551;
  double split_sector_write = 1.4348;

  // Power
  double multiply_energy = 0.20144;
  double shared_energy = 0.2608;
  double l2_energy = 0.032329;
  double memory_energy = 7.5604e-06;
  double idle_energy = 0.54114;

  // Stream-K and split-K
  double relay = 948.57;
  double relay_element = 0.12102;
  double relay_part_element = 0.034505;
  double finish_launch = 873.39;
  double slot_element = 0.12436;
  double finish_part = 63.938;
  double finish_byte = 0.00035415;
  double inbox = 253.09;
  double inbox_element = 0.21851;
};

struct CoefficientName {
  const char* name;
  double Coefficients::* member;
};

#define LW_NAMED(member) {#member, &Coefficients::member}
inline constexpr CoefficientName coefficient_names[] = {LW_NAMED(launch),
                                                        LW_NAMED(cluster_launch),
                                                        LW_NAMED(second_warpgroup_launch),
                                                        LW_NAMED(wide_cluster_launch),
                                                        LW_NAMED(first_line),
                                                        LW_NAMED(multiply),
                                                        LW_NAMED(lone_warpgroup),
                                                        LW_NAMED(issue_for_each_block),
                                                        LW_NAMED(unicast_straddling),
                                                        LW_NAMED(unpaired),
                                                        LW_NAMED(empty_gpu),
                                                        LW_NAMED(unicast_drift),
                                                        LW_NAMED(empty_gpu_landing),
                                                        LW_NAMED(short_pingpong),
                                                        LW_NAMED(sent_line),
                                                        LW_NAMED(sent_line_32),
                                                        LW_NAMED(sent_line_16),
                                                        LW_NAMED(landed_line),
                                                        LW_NAMED(landed_line_32),
                                                        LW_NAMED(landed_line_16),
                                                        LW_NAMED(shared_line),
                                                        LW_NAMED(latency),
                                                        LW_NAMED(cluster_latency),
                                                        LW_NAMED(stage_turn),
                                                        LW_NAMED(tile_change),
                                                        LW_NAMED(changed_element),
                                                        LW_NAMED(paced_element),
                                                        LW_NAMED(last_element),
                                                        LW_NAMED(last_strip),
                                                        LW_NAMED(narrow_strips),
                                                        LW_NAMED(narrow_pingpong),
                                                        LW_NAMED(split_sector_store),
                                                        LW_NAMED(transposed_store),
                                                        LW_NAMED(l2_line),
                                                        LW_NAMED(l2_factor_32),
                                                        LW_NAMED(l2_factor_16),
                                                        LW_NAMED(merged_a),
                                                        LW_NAMED(stream_k_l2),
                                                        LW_NAMED(memory_byte),
                                                        LW_NAMED(reread),
                                                        LW_NAMED(write),
                                                        LW_NAMED(split_sector_write),
                                                        LW_NAMED(multiply_energy),
                                                        LW_NAMED(shared_energy),
                                                        LW_NAMED(l2_energy),
                                                        LW_NAMED(memory_energy),
                                                        LW_NAMED(idle_energy),
                                                        LW_NAMED(relay),
                                                        LW_NAMED(relay_element),
                                                        LW_NAMED(relay_part_element),
                                                        LW_NAMED(finish_launch),
                                                        LW_NAMED(slot_element),
                                                        LW_NAMED(finish_part),
                                                        LW_NAMED(finish_byte),
                                                        LW_NAMED(inbox),
                                                        LW_NAMED(inbox_element)};
#undef LW_NAMED
static_assert(std::size(coefficient_names) * sizeof(double) == sizeof(Coefficients), "Name every coefficient.");

/// Without repacking.
double expected_nanoseconds(const runtime::Device& device, const Config& config, const Problem& problem,
                            const Schedule& schedule, const Coefficients& model);

}  // namespace lw::gemm
