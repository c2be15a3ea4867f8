// The workspace's slots, which hold the parts of split tiles.
#pragma once

#include <lanewise/gemm/labour.cuh>

namespace lw::gemm {

/// Stream-K keeps a flag beside each warp's sums, in a cache line of its own if the workspace is aligned to one.
inline constexpr int relay_flag_bytes = 128;

/// A slot holds one block's part of a tile's sums.
LW_HD constexpr int slot_sums(const Tile& tile) { return tile.block.m * tile.block.n; }

LW_HD constexpr int slot_bytes(const Config& config) {
  const int flags = config.partition == PartitionKind::stream_k ? warps_per_team(config) : 0;
  return slot_sums(config.tile) * bytes(sum_type(config.type)) + flags * relay_flag_bytes;
}

/// The slots of a cluster's blocks lie side by side.
template <class Int>
LW_HD constexpr Int slot_of(Int cluster_slot, int cluster_blocks, int rank) {
  return cluster_slot * cluster_blocks + rank;
}

/// Under split-K, the cluster slots that each tile has. Atomic parts share one.
LW_HD constexpr int slots_per_tile(bool atomic, int parts) { return atomic ? 1 : parts; }

/// The kernel that adds up split tiles gives each thread a run of neighbouring columns.
inline constexpr int finish_threads = 128;
inline constexpr int finish_run = 4;

LW_HD constexpr int finish_blocks(const Tile& tile) { return ceil_div(slot_sums(tile), finish_threads * finish_run); }

}  // namespace lw::gemm
