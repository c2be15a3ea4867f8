// The pipeline for sm_90a: one thread loads stages by TMA, and whole warpgroups sum them by wgmma.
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

template <Config C>
class WgmmaPipeline {
  static_assert(require_legal<C>() && C.pipeline == PipelineKind::wgmma,
                "This pipeline needs a legal Config for wgmma.");

 public:
  static constexpr Config config = C;
  using Sums = WarpSums<C>;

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
      if constexpr (trades_registers) grow_registers<register_budget(C)>();
      consume<Partitioner, Epilogue>(params, ring, epilogue_shared, warp - group_warps);
    }
  }

 private:
  using Wgmma = Instruction<multiply_form(C)>;
  using Ring = StageRing<C>;
  static constexpr SharedTile a_tile = stage_tile(C, Operand::a);
  static constexpr SharedTile b_tile = stage_tile(C, Operand::b);
  static constexpr int b_start = a_tile.bytes();
  static constexpr int depth = C.tile.block.k;
  static constexpr int group_warps = warpgroup_lanes / warp_lanes;
  static constexpr bool trades_registers = consumers(C.tile) > 1;
  static constexpr int producer_registers = consumers(C.tile) == 2 ? 40 : 32;

  /// Loads this block's share of a stage of one operand, into every block that needs it. `at` is in the operand.
  template <Operand Which>
  static LW_DEVICE void load_share(SharedAddress to, const TensorMap& map, Coord at, Barrier full) {
    constexpr SharedTile tile = stage_tile(C, Which);
    constexpr Cluster cluster = C.tile.cluster;
    constexpr int blocks = sharers(C.tile, Which);
    constexpr int lines = box_lines(C, Which);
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
#pragma unroll 1
      for (int k = work.k_begin; k < work.k_end; k += depth, ring.advance()) {
        const Barrier full = ring.begin_fill();
        load_share<Operand::a>(ring.data(), params.a_map, {work.origin.row, k}, full);
        load_share<Operand::b>(ring.data() + b_start, params.b_map, {k, work.origin.col}, full);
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
  template <class Partitioner, class Epilogue>
  static LW_DEVICE void consume(const Params& params, Ring& ring, char* epilogue_shared, int warp) {
    constexpr Tile tile = C.tile;
    const Coord mine = consumer_origin(tile, warp / group_warps);
    Epilogue epilogue(params, epilogue_shared, warp);
    Sums sums{};
    Partitioner::for_each(params, [&](const Work& work) {
      int in_flight = start_stage(sums, ring, mine, true);
      epilogue.flush();
#pragma unroll 1
      for (int k = work.k_begin + depth; k < work.k_end; k += depth) {
        const int started = start_stage(sums, ring, mine, false);
        wgmma_wait<1>();
        ring.release(in_flight);
        in_flight = started;
      }
      wgmma_wait();
      pin_all(sums);
      ring.release(in_flight);
      epilogue.store(sums, work.origin + mine + Sums::warp_offset(warp));
    });
    epilogue.finish();
  }
};

}  // namespace lw::gemm
