// The pipeline for sm_90a: one thread loads stages by TMA, and whole warpgroups sum them by wgmma. They
// either cooperate on each tile, or play ping-pong: one sums a tile while the other stores the tile before.
#pragma once

#include <lanewise/fragments/descriptor.cuh>
#include <lanewise/gemm/kernel.cuh>
#include <lanewise/gemm/stage_ring.cuh>
#include <lanewise/gemm/sums.cuh>
#include <lanewise/gemm/tile_order.cuh>
#include <lanewise/ptx_atoms/bulk_copy.cuh>
#include <lanewise/ptx_atoms/roles.cuh>
#include <lanewise/ptx_atoms/wgmma.cuh>

namespace lw::gemm {

template <Config Given>
class WgmmaPipeline {
  static_assert(uses_wgmma(Given.pipeline), "Set the Config's pipeline to PipelineKind::wgmma or pingpong.");
  static constexpr Config checked = legal_or_stand_in(Given);

 public:
  static constexpr Config config = Given;
  using Sums = WarpSums<checked>;

  template <class Partitioner, class Epilogue>
  static LW_DEVICE void run(const Params& params, char* shared, char* epilogue_shared) {
    const int warp = warp_index();
    if (warp == 1 && elect_one()) {
      prefetch(params.a_map);
      prefetch(params.b_map);
    }
    Ring ring(shared_address(shared));
    ring.initialise();
    if (warp < group_warps) {
      if constexpr (trades_registers) shrink_registers<producer_registers>();
      if (warp == 0 && elect_one()) produce<Partitioner>(params, ring);
    } else {
      if constexpr (trades_registers) grow_registers<register_budget(checked)>();
      consume<Partitioner, Epilogue>(params, ring, epilogue_shared, warp - group_warps);
    }
  }

 private:
  using Wgmma = Instruction<multiply_form(checked)>;
  using Ring = StageRing<checked>;
  static constexpr SharedTile a_tile = stage_tile(checked, Operand::a);
  static constexpr SharedTile b_tile = stage_tile(checked, Operand::b);
  static constexpr int b_start = a_tile.bytes();
  static constexpr int depth = checked.tile.block.k;
  static constexpr int group_warps = warpgroup_lanes / warp_lanes;
  static constexpr bool trades_registers = consumer_warps(checked) > group_warps;
  static constexpr int producer_registers = consumer_warps(checked) == 2 * group_warps ? 40 : 32;

  /// Loads this block's share of a stage of one operand, into every block that needs it. `at` is in the operand.
  template <Operand Which>
  static LW_DEVICE void load_share(SharedAddress to, const TensorMap& map, Coord at, Barrier full) {
    constexpr SharedTile tile = stage_tile(checked, Which);
    constexpr Cluster cluster = checked.tile.cluster;
    constexpr int blocks = sharers(checked.tile, Which);
    constexpr int lines = box_lines(checked, Which);
    constexpr int rank_step = Which == Operand::a ? cluster.m : 1;
    const int rank = blockIdx.x % cluster.size();
    const Coord place = TileOrder::place_in_cluster(cluster, rank);
    const int share = Which == Operand::a ? place.col : place.row;
    Delivery delivery{full};
#pragma unroll
    for (int i = 0; i < blocks; ++i) delivery.block_mask |= 1U << (rank + (i - share) * rank_step);
#pragma unroll
    for (int slab = 0; slab < tile.slabs(); ++slab) {
      const Coord within = tile.coord(share * lines, slab * slab_elements(tile));
      const Coord from = at + within;
      const BoxOrigin box = tile.order == Order::row ? BoxOrigin{from.col, from.row} : BoxOrigin{from.row, from.col};
      Instruction<box_copy_form(Direction::load, (blocks > 1))>::run(to + tile.unswizzled_offset(within), map, box,
                                                                     delivery);
    }
  }

  template <class Partitioner>
  static LW_DEVICE void produce(const Params& params, Ring& ring) {
    Partitioner::for_each(params, [&](const Work& work) {
      constexpr SharedTile a = a_tile;
      constexpr SharedTile b = b_tile;
      const Coord a_first = a.coord(work.batch * params.a_batch_lines, 0) + row(work.origin.row);
      const Coord b_first = b.coord(work.batch * params.b_batch_lines, 0) + col(work.origin.col);
#pragma unroll 1
      for (int k = work.k_begin; k < work.k_end; k += depth, ring.advance()) {
        const Barrier full = ring.begin_fill();
        load_share<Operand::a>(ring.data(), params.a_map, a_first + col(k), full);
        load_share<Operand::b>(ring.data() + b_start, params.b_map, b_first + row(k), full);
      }
    });
    ring.drain();
  }

  static LW_DEVICE void pin_all(Sums& sums) {
#pragma unroll
    for (int i = 0; i < Sums::rows; ++i) pin(sums.part[i][0]);
  }

  /// Starts the multiplies of the ring's next stage, and returns that stage. The first of a tile overwrites the sums.
  static LW_DEVICE int start_stage(Sums& sums, Ring& ring, Coord mine, bool first) {
    const SharedView<a_tile> a{ring.data()};
    const SharedView<b_tile> b{ring.data() + b_start};
    ring.wait_until_full();
    pin_all(sums);
    wgmma_fence();
#pragma unroll
    for (int k = 0; k < depth; k += Wgmma::k) {
#pragma unroll
      for (int i = 0; i < Sums::rows; ++i) {
        Wgmma::run(sums.part[i][0], describe<Operand::a>(a.at(mine.row + i * Wgmma::m, k)),
                   describe<Operand::b>(b.at(k, mine.col)), !first || k > 0);
      }
    }
    wgmma_commit();
    const int stage = ring.stage();
    ring.advance();
    return stage;
  }

  /// One stage's multiplies stay in flight while the next stage's are issued, so the tensor cores never drain.
  template <class Epilogue, class AllStarted>
  static LW_DEVICE void sum(Sums& sums, Ring& ring, const Work& work, Coord mine, Epilogue& epilogue,
                            AllStarted&& all_started) {
    int in_flight = start_stage(sums, ring, mine, true);
    if constexpr (teams(checked) == 1) epilogue.flush();
#pragma unroll 1
    for (int k = work.k_begin + depth; k < work.k_end; k += depth) {
      const int started = start_stage(sums, ring, mine, false);
      wgmma_wait<1>();
      ring.release(in_flight);
      in_flight = started;
    }
    all_started();
    wgmma_wait();
    pin_all(sums);
    ring.release(in_flight);
  }

  /// Each stage is summed from zero and then added in f32. Other warpgroups use the tensor cores meanwhile.
  template <class Epilogue, class AllStarted>
  static LW_DEVICE void sum_promoting(Sums& sums, Ring& ring, const Work& work, Coord mine, Epilogue& epilogue,
                                      AllStarted&& all_started) {
    epilogue.flush();
    sums = {};
    Sums stage_sums{};
#pragma unroll 1
    for (int k = work.k_begin; k < work.k_end; k += depth) {
      const int stage = start_stage(stage_sums, ring, mine, true);
      wgmma_wait();
      pin_all(stage_sums);
      ring.release(stage);
#pragma unroll
      for (int i = 0; i < Sums::rows; ++i) Sums::add(sums.part[i][0], stage_sums.part[i][0]);
    }
    all_started();
  }

  template <class Partitioner, class Epilogue>
  static LW_DEVICE void consume(const Params& params, Ring& ring, char* epilogue_shared, int warp) {
    constexpr Tile tile = checked.tile;
    constexpr bool alternates = teams(checked) == 2;
    const int group = warp / group_warps;
    const Coord mine = consumer_origin(tile, alternates ? 0 : group);
    Epilogue epilogue(params, epilogue_shared, warp);
    Sums sums{};
    const auto pass_turn = [&] {
      if (alternates && lane_index() == 0) ring.turn(1 - group).arrive();
    };
    Word works = 0;
    Partitioner::for_each(params, [&](const Work& work) {
      if constexpr (alternates) {
        const Word index = works++;
        if (index % 2 != group) return ring.skip(ceil_div(work.k_end - work.k_begin, int{depth}));
        // Without its turn a team could look at a stage a whole lap early, where the parity would mislead it.
        if (index > 0) ring.turn(group).wait((index - 1) / 2 % 2);
      }
      if constexpr (promotes(checked)) {
        sum_promoting(sums, ring, work, mine, epilogue, pass_turn);
      } else {
        sum(sums, ring, work, mine, epilogue, pass_turn);
      }
      epilogue.store(sums, work, mine + Sums::warp_offset(warp));
    });
    epilogue.finish();
  }
};

}  // namespace lw::gemm
