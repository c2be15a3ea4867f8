// The pipeline for sm_90a: one thread loads stages by TMA, and whole warpgroups sum them by wgmma. They
// either cooperate on each tile, or play ping-pong: one sums a tile while the other stores the tile before.
#pragma once

#include <lanewise/fragments/descriptor.cuh>
#include <lanewise/gemm/box_loader.cuh>
#include <lanewise/gemm/cluster_sums.cuh>
#include <lanewise/gemm/kernel.cuh>
#include <lanewise/gemm/stage_ring.cuh>
#include <lanewise/gemm/sums.cuh>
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
    admit_later_kernels();
    const int warp = warp_index();
    if (warp == 1 && elect_one()) BoxLoader<checked, Operand::a>::prefetch_maps(params);
    if (warp == 2 && elect_one()) BoxLoader<checked, Operand::b>::prefetch_maps(params);
    Ring ring(shared_address(shared));
    if (warp == warpgroup_warps && elect_one()) ring.set_up();
    if (warp < warpgroup_warps) {
      if constexpr (trades) shrink_registers<register_trade(checked).producer>();
      warp == 0 ? produce<Partitioner, ignores_outside<Epilogue>>(params, ring) : Ring::join();
    } else {
      Ring::join();
      if constexpr (trades) grow_registers<register_trade(checked).consumer>();
      consume<Epilogue>(params, ring, epilogue_shared, warp - warpgroup_warps);
    }
  }

 private:
  using Wgmma = Instruction<multiply_form(checked)>;
  using Accumulator = typename Sums::Accumulator;
  using Ring = StageRing<checked>;
  static constexpr SharedTile a_tile = stage_tile(checked, Operand::a);
  static constexpr SharedTile b_tile = stage_tile(checked, Operand::b);
  static constexpr int b_start = b_start_in_stage<checked>;
  static constexpr int depth = checked.tile.block.k;
  static constexpr bool splits_k = checked.tile.cluster.k > 1;
  static constexpr bool trades = trades_registers(checked);

  template <class Partitioner, bool SkipsOutside>
  static LW_DEVICE void produce(const Params& params, Ring& ring) {
    bool joined = false;
    Partitioner::for_each(params, [&](Work work) {
      if constexpr (splits_k) work = ClusterSums<checked>::my_part(work);
      const BoxLoader<checked, Operand::a> a(params, work, SkipsOutside);
      const BoxLoader<checked, Operand::b> b(params, work, SkipsOutside);
      if (!joined) {  // Only now, so that finding the first tile overlaps the setting up of the ring.
        Ring::join();
        wait_for_earlier_kernels();
        joined = true;
      }
      ring.announce(work);
#pragma unroll 1
      for (int k = work.k_begin; k < work.k_end; k += depth, ring.advance()) {
        ring.wait_until_empty();
        if (elect_one()) {
          const Barrier full = ring.expect(a.stage_bytes() + b.stage_bytes());
          a.load(ring.data(), k, full);
          b.load(ring.data() + b_start, k, full);
        }
        __syncwarp();
      }
    });
    if (!joined) Ring::join();
    ring.dismiss();
    ring.drain();
  }

  static LW_DEVICE void pin_all(Sums& sums) {
#pragma unroll
    for (int i = 0; i < Sums::rows; ++i) pin(sums.part[i][0]);
  }

  /// One multiply's worth of rows of the ring's stage, at one depth.
  static LW_DEVICE void start_multiply(Accumulator& sums, const Ring& ring, Coord at, int k, bool accumulate) {
    const SharedView<a_tile> a{ring.data()};
    const SharedView<b_tile> b{ring.data() + b_start};
    Wgmma::run(sums, describe<Operand::a>(a.at(at.row, k)), describe<Operand::b>(b.at(k, at.col)), accumulate);
  }

  /// Starts the multiplies of the ring's next stage, and returns that stage. The first of a tile overwrites the sums.
  static LW_DEVICE int start_stage(Sums& sums, Ring& ring, Coord mine, bool first) {
    ring.wait_until_full();
    pin_all(sums);
    wgmma_fence();
#pragma unroll
    for (int k = 0; k < depth; k += Wgmma::k) {
#pragma unroll
      for (int i = 0; i < Sums::rows; ++i)
        start_multiply(sums.part[i][0], ring, mine + row(i * Wgmma::m), k, !first || k > 0);
    }
    wgmma_commit();
    const int stage = ring.stage();
    ring.advance();
    return stage;
  }

  template <class Epilogue>
  static LW_DEVICE void trickle(Epilogue& epilogue) {
    if constexpr (requires { epilogue.trickle(); }) {
      epilogue.trickle();
    } else {
      epilogue.flush();
    }
  }

  /// One stage's multiplies stay in flight while the next stage's are issued, so the tensor cores never drain.
  template <class Epilogue, class AllStarted>
  static LW_DEVICE void sum(Sums& sums, Ring& ring, const Work& work, Coord mine, Epilogue& epilogue,
                            AllStarted&& all_started) {
    int in_flight = start_stage(sums, ring, mine, true);
#pragma unroll 1
    for (int k = work.k_begin + depth; k < work.k_end; k += depth) {
      const int started = start_stage(sums, ring, mine, false);
      wgmma_wait<1>();
      ring.release(in_flight);
      trickle(epilogue);
      in_flight = started;
    }
    all_started();
    epilogue.flush();
    wgmma_wait();
    pin_all(sums);
    ring.release(in_flight);
  }

  /// Each stage is summed from zero, 64 rows at a time, and then added in f32. Other warpgroups use the tensor cores
  /// meanwhile.
  template <class Epilogue, class AllStarted>
  static LW_DEVICE void sum_promoting(Sums& sums, Ring& ring, const Work& work, Coord mine, Epilogue& epilogue,
                                      AllStarted&& all_started) {
    epilogue.flush();
    sums = {};
    Accumulator short_sums{};
#pragma unroll 1
    for (int first_k = work.k_begin; first_k < work.k_end; first_k += depth, ring.advance()) {
      ring.wait_until_full();
#pragma unroll
      for (int i = 0; i < Sums::rows; ++i) {
        pin(short_sums);
        wgmma_fence();
#pragma unroll
        for (int k = 0; k < depth; k += Wgmma::k) start_multiply(short_sums, ring, mine + row(i * Wgmma::m), k, k > 0);
        wgmma_commit();
        wgmma_wait();
        pin(short_sums);
        if (i == Sums::rows - 1) ring.release(ring.stage());
        Sums::add(sums.part[i][0], short_sums);
        pin(sums.part[i][0]);
      }
    }
    all_started();
  }

  /// For a warpgroup whose part lies outside D: multiplying would only draw power, and take turns from the others.
  static LW_DEVICE void pass_over(Ring& ring, const Work& work) {
#pragma unroll 1
    for (int k = work.k_begin; k < work.k_end; k += depth, ring.advance()) {
      ring.wait_until_full();
      __syncwarp();
      ring.release(ring.stage());
    }
  }

  template <class Epilogue>
  static LW_DEVICE void store(const Params& params, const Ring& ring, Epilogue& epilogue, Sums& sums, const Work& work,
                              Coord mine, int warp) {
    if constexpr (splits_k) {
      const ClusterSums<checked> share(ring.inbox(), ring.inbox_barrier(warp), warp);
      if (work.origin.row + mine.row < params.m && work.origin.col + mine.col < params.n) share.exchange(sums);
      epilogue.store(sums, work, mine, share);
    } else {
      epilogue.store(sums, work, mine);
    }
  }

  template <class Epilogue>
  static LW_DEVICE void consume(const Params& params, Ring& ring, char* epilogue_shared, int warp) {
    constexpr Tile tile = checked.tile;
    constexpr bool alternates = teams(checked) == 2;
    // Stream-K has no registers to spare for the test.
    constexpr bool may_pass =
        ignores_outside<Epilogue> && !alternates && consumers(tile) > 1 && checked.partition != PartitionKind::stream_k;
    const int group = warp / warpgroup_warps;
    const Coord mine = consumer_origin(tile, alternates ? 0 : group);
    Epilogue epilogue(params, epilogue_shared, warp);
    Sums sums{};
    const auto pass_turn = [&] {
      if constexpr (alternates) ring.pass_turn(1 - group, warp % warpgroup_warps == 0);
    };
    Word turns = 0;
    const auto next_work = [&] {
      if constexpr (alternates) ring.take_turn(group, turns++);
      return ring.next_work();
    };
    wait_for_earlier_kernels();
    // Finding a tile takes several divisions, during which the tensor cores would idle. The producer has done them.
    for (Work work = next_work(); work.k_end > 0; work = next_work()) {
      if (may_pass && (work.origin.row + mine.row >= params.m || work.origin.col + mine.col >= params.n)) {
        epilogue.flush();
        pass_over(ring, work);
        continue;
      }
      if constexpr (promotes(checked)) {
        sum_promoting(sums, ring, work, mine, epilogue, pass_turn);
      } else {
        sum(sums, ring, work, mine, epilogue, pass_turn);
      }
      store(params, ring, epilogue, sums, work, mine + Sums::warp_offset(warp), warp);
    }
    pass_turn();
    epilogue.finish();
  }
};

}  // namespace lw::gemm
