// The cost model of the wgmma pipelines: what a kernel asks of the GPU, and what each part of that costs.
#pragma once

#include <lanewise/gemm/dispatch/schedule.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::gemm {

/// Nanoseconds, or plain factors. `lanewise fit` finds them, and these are an H100 SXM's. They are fitted to make the
/// first choice fast, so each is only roughly what its name says. A line is 128 bytes of a stage.
struct Coefficients {
  // A launch
  double launch = 2.5e+03;
  double cluster_launch = 51.8;
  double second_warpgroup_launch = 60.3;
  double wide_cluster_launch = 60;
  double first_line = 0.3;

  // One stage
  double multiply = 0.555;
  double lone_warpgroup = 0.361;
  double issue_for_each_block = 8.3;
  double unicast_straddling = 1.55;
  double unpaired = 1.22;
  double empty_gpu = 0.34;
  double unicast_drift = 0.984;
  double empty_gpu_landing = 0.633;
  double short_pingpong = 0.193;
  double sent_line = 0.467;
  double sent_line_32 = 0.87;
  double sent_line_16 = 2.24;
  double landed_line = 0.307;
  double landed_line_32 = 1.24;
  double landed_line_16 = 1.14;
  double shared_line = 0.297;
  double latency = 825;
  double cluster_latency = 0.538;
  double stage_turn = 8;

  // Storing a tile
  double tile_change = 70.8;
  double changed_element = 0.00759;
  double paced_element = 0.0428;
  double last_element = 0.0471;
  double last_strip = 21.2;
  double narrow_strips = 0.395;
  double narrow_pingpong = 1.31;
  double split_sector_store = 1.44;
  double transposed_store = 1.05;

  // L2 and memory
  double l2_line = 0.009;
  double l2_factor_32 = 1.47;
  double l2_factor_16 = 1.55;
  double merged_a = 0.75;
  double stream_k_l2 = 1.04;
  double memory_byte = 0.000303;
  double reread = 1.45;
  double write = 1.12;
  double split_sector_write = 1.47;

  // Power
  double multiply_energy = 0.411;
  double shared_energy = 0.106;
  double l2_energy = 0.0615;
  double memory_energy = 7.77e-06;
  double idle_energy = 0.144;

  // Stream-K and split-K
  double relay = 2.26e+03;
  double relay_element = 0.0885;
  double relay_part_element = 0.0455;
  double finish_launch = 1.13e+03;
  double slot_element = 0.169;
  double finish_part = 76.2;
  double finish_byte = 0.000494;
  double inbox = 100;
  double inbox_element = 0.09;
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
