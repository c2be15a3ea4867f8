// Sharing a tile's sum among blocks. Each part goes to a slot in the workspace, and a second kernel, `finish_tiles`,
// adds a tile's slots in order and applies the epilogue once. No block ever waits for another.
#pragma once

#include <lanewise/gemm/direct_store.cuh>
#include <lanewise/gemm/partitioners.cuh>
#include <lanewise/gemm/stream_k.cuh>
#include <lanewise/ptx_atoms/dependent_launch.cuh>

namespace lw::gemm {

/// A run of slots, each of which holds one cluster's tiles.
struct Slots {
  int first = 0;
  int count = 0;
};

/// Every tile is cut into `params.parts` along k, at most one for each stage. `Atomic` parts share a zeroed slot.
template <Tile T, bool Atomic = false>
struct SplitK {
  template <class Visit>
  static LW_DEVICE void for_each(const Params& params, Visit&& visit) {
    using Place = GridPlace<T>;
    const TileOrder order = Place::order(params);
    const EvenSplit split(Place::steps(params), params.parts);
    // Neighbouring clusters take the same part of different tiles, so they share loads in L2.
    for (int index = Place::cluster(); index < order.count() * params.parts; index += Place::clusters()) {
      const int tile = index % order.count();
      const int part = index / order.count();
      visit(Place::part_of(Place::work(params, tile), split.begin(part), split.begin(part + 1),
                           slots(params, tile).first + (Atomic ? 0 : part)));
    }
  }

  static LW_DEVICE Slots slots(const Params& params, int tile) {
    const int count = slots_per_tile(Atomic, params.parts);
    return {tile * count, count};
  }
};

/// Sends the sums of a part to its slot, and those of a whole tile to the epilogue `Whole`.
template <Config Given, class Whole>
class SplitStore : public Whole {
  static constexpr Config checked = legal_or_stand_in(Given);
  using Sum = Register<sum_type(checked.type)>;

 public:
  LW_DEVICE SplitStore(const Params& params, char* shared, int warp) : Whole(params, shared, warp), params_(params) {}

  template <class Sums>
  LW_DEVICE void store(const Sums& sums, const Work& work, Coord mine) {
    if constexpr (!splits_every_tile(checked.partition)) {
      if (work.slot < 0) return Whole::store(sums, work, mine);
    }
    constexpr Shape block = checked.tile.block;
    constexpr int stride = slot_sums(checked.tile);
    const Coord first = mine + Sums::lane_offset();
    Sum* slot = static_cast<Sum*>(params_.partials) + 1LL * work.slot * stride;
    const int rows = params_.m - work.origin.row;
    const int cols = params_.n - work.origin.col;
#pragma unroll
    for (int i = 0; i < Sums::size; i += Sums::run) {
      const Coord at = first + Sums::offset(i);
      if (at.row < rows && at.col < round_up(cols, int{finish_run})) {
        send(slot + at.row * block.n + at.col, sums, i, cols - at.col);
      }
    }
  }

 private:
  /// Only `inside` of them lie inside D.
  template <class Sums>
  static LW_DEVICE void send(Sum* to, const Sums& sums, int first, int inside) {
    Vector<Sum, Sums::run> run;
#pragma unroll
    for (int i = 0; i < Sums::run; ++i) {
      run.element[i] = i < inside ? sums.at(first + i) : Sum{};
      if constexpr (checked.partition == PartitionKind::split_k_atomic) atomicAdd(to + i, run.element[i]);
    }
    if constexpr (checked.partition != PartitionKind::split_k_atomic) *reinterpret_cast<decltype(run)*>(to) = run;
  }

  const Params& params_;
};

/// Stream-K's parts go from cluster to cluster instead.
template <Config Given, class Whole>
  requires(Given.partition == PartitionKind::stream_k)
class SplitStore<Given, Whole> : public RelayStore<Given, Whole> {
 public:
  using RelayStore<Given, Whole>::RelayStore;
};

/// The second kernel: `finish_blocks(tile)` blocks of `finish_threads` for each block's tile.
/// With k = 0 it is the only kernel, whatever the partitioner. Otherwise only split-K needs it.
template <Config Given, class P, class Finish>
LW_DEVICE void finish_tiles(const Params& params) {
  follow_earlier_kernels();
  constexpr Config config = legal_or_stand_in(Given);
  if ((!splits_every_tile(config.partition) && params.k > 0) || is_called_off<config>(params)) return;
  using Sum = Register<sum_type(config.type)>;
  using Run = Vector<Sum, finish_run>;
  constexpr Tile tile = config.tile;
  constexpr Word blocks = tile.cluster.tiles();
  constexpr Word runs = slot_sums(tile) / finish_run;
  constexpr Word blocks_per_tile = finish_blocks(tile);
  const Word run = blockIdx.x % blocks_per_tile * finish_threads + threadIdx.x;
  const auto index = static_cast<int>(blockIdx.x / blocks_per_tile / blocks);
  const auto rank = static_cast<int>(blockIdx.x / blocks_per_tile % blocks);
  const Work work = TileOrder(tile, params.m, params.n, params.batches).work(index, rank, 0, params.bands);
  const auto first = static_cast<int>(run * finish_run);
  const Coord at = work.origin + Coord{first / tile.block.n, first % tile.block.n};
  if (run >= runs || at.row >= params.m || at.col >= params.n) return;

  Run sums{};
  if constexpr (splits_every_tile(config.partition)) {
    const Slots slots = params.k == 0 ? Slots{} : P::slots(params, index);
    const Run* parts =
        static_cast<const Run*>(params.partials) + slot_of<long long>(slots.first, blocks, rank) * runs + run;
#pragma unroll 8
    for (int slot = 0; slot < slots.count; ++slot) {
      const Run part = parts[slot_of<long long>(slot, blocks, 0) * runs];
#pragma unroll
      for (int i = 0; i < finish_run; ++i) sums.element[i] += part.element[i];
    }
  }
  write_run<config.operands>(params, finished_run<config.out>(Finish(params, work.batch), sums, at, {}), work.batch, at,
                             is_aligned_for<config.out, finish_run>(params.d));
}

}  // namespace lw::gemm
