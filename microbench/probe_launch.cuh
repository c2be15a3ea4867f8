// What the host tells a probe's kernel, and the sizes that both sides must agree on.
#pragma once

#include <lanewise/fragments/shared_tile.cuh>
#include <lanewise/ptx_atoms/sm_limits.cuh>
#include <lanewise/validators/harness/check_launch.cuh>

namespace lw::microbench {

/// One warp's readings of its SM's clock and of the GPU's nanosecond timer.
struct Lap {
  long long start_cycle;
  long long stop_cycle;
  long long start_ns;
  long long stop_ns;
};
inline constexpr int most_warps = most_block_threads / warp_lanes;

/// A copy probe's source is cut into a power of two of chunks, each of which fills a stage of shared memory.
struct CopyPlan {
  int chunk_bytes;
  int chunks;
  int stages;
  int box_cols;  ///< TMA. A chunk is one box for each block of the cluster.
  int box_rows;
  int boxes_across_log2;
  int cluster;

  /// The chunk that a block, or cluster, takes in an iteration. The odd stride leads each through the whole source,
  /// so that its L1 is of no help.
  [[nodiscard]] LW_HD constexpr int chunk(int iteration, int reader, int readers) const {
    return (iteration * (readers | 1) + reader) & (chunks - 1);
  }
};

struct ProbeLaunch {
  TensorMap maps[2];
  const Word* in;
  Word* out;
  Lap* laps;  ///< One for each warp of the first block.
  int input_words;
  int iterations;
  Word zero;  ///< The compiler cannot know its value, so what is mixed with it must be computed again.
  validators::Choice choice;
  CopyPlan copy;
  Word stagger = 0;  ///< See `Stopwatch`.
};

/// A shared-memory probe repeats its pattern in this many regions, each starting in the first bank.
inline constexpr int access_regions = 8;
inline constexpr int access_region_bytes = 5120;
inline constexpr int access_shared_bytes = access_regions * access_region_bytes;
/// Dependent loads in one iteration of a latency probe.
inline constexpr int chase_depth = 32;

inline constexpr int cp_async_threads = 256;
inline constexpr int cp_async_stage_bytes = 8192;
inline constexpr int bulk_copy_threads = 2 * warp_lanes;  ///< One warp issues, and the other frees stages.
inline constexpr int plain_load_threads = most_block_threads;
inline constexpr int plain_loads = 4;  ///< Of 16 bytes, by each thread in an iteration.

/// A `ProbeRing` is its stages, then a barrier for each that says it is full, then one that says it is empty.
LW_HD constexpr int ring_barrier_offset(int stages, int stage_bytes, int barrier) {
  return stages * stage_bytes + barrier * static_cast<int>(sizeof(DoubleWord));
}
LW_HD constexpr int ring_bytes(int stages, int stage_bytes) {
  return ring_barrier_offset(stages, stage_bytes, 2 * stages);
}

/// One iteration of a mix multiplies an M x 64 tile by a 64 x N tile of 16-bit elements.
inline constexpr int mix_depth = 64;
inline constexpr int mix_stages = 4;
LW_HD constexpr SharedTile mix_tile_a(int m, Type type) {
  return shared_tile(m, mix_depth, type).swizzled(widest_swizzle_bytes);
}
LW_HD constexpr SharedTile mix_tile_b(int n, Type type) {
  return shared_tile(mix_depth, n, type, Order::col).swizzled(widest_swizzle_bytes);
}

/// With TMA: a warpgroup for each multiply's rows of the tile, and a last warp that loads.
LW_HD constexpr int mix_warpgroups(int m) { return m / wgmma_rows; }
LW_HD constexpr int mix_threads(int m) { return mix_warpgroups(m) * warpgroup_lanes + warp_lanes; }

}  // namespace lw::microbench
