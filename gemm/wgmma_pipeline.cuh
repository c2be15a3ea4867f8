// The pipeline for sm_90a: one thread loads stages by TMA, and whole warpgroups sum them by wgmma. They
// either cooperate on each tile, or play ping-pong: one sums a tile while the other stores the tile before.
#pragma once

#include <lanewise/fragments/descriptor.cuh>
#include <lanewise/gemm/box_loader.cuh>
#include <lanewise/gemm/cluster_sums.cuh>
#include <lanewise/gemm/kernel.cuh>
#include <lanewise/gemm/prefetch.cuh>
#include <lanewise/gemm/promotion.cuh>
#include <lanewise/gemm/sparse_metadata.cuh>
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
    if (warp == 1 && elect_one()) {
      prefetch(params.a_map);
      prefetch(params.b_map);
    }
    Ring ring(shared_address(shared));
    // The producer's first load is what everything waits for, so no other warp's code lies in its way.
    if (warp >= warpgroup_warps) {
      if (warp == warpgroup_warps && elect_one()) ring.set_up();
      Ring::join();
      if constexpr (trades) grow_registers<register_trade(checked).consumer>();
      return consume<Epilogue>(params, ring, epilogue_shared, warp - warpgroup_warps);
    }
    if constexpr (trades) shrink_registers<register_trade(checked).producer>();
    if (warp == 0) return produce<Partitioner, Epilogue>(params, ring);
    prefetch_heads<checked, warpgroup_lanes - warp_lanes>(params, static_cast<int>(threadIdx.x) - warp_lanes);
    if (warp == 2 && elect_one()) BoxLoader<checked, Operand::a>::prefetch_edge_map(params);
    if (warp == 3 && elect_one()) BoxLoader<checked, Operand::b>::prefetch_edge_map(params);
    Ring::join();
    prefetch_scales<checked>(params, static_cast<int>(threadIdx.x) - warp_lanes);
  }

 private:
  using Wgmma = Instruction<multiply_form(checked)>;
  using Accumulator = typename Sums::Accumulator;
  using Ring = StageRing<checked>;
  using Metadata = SparseMetadata<checked>;
  static constexpr SharedTile a_tile = stage_tile(checked, Operand::a);
  static constexpr SharedTile b_tile = stage_tile(checked, Operand::b);
  static constexpr int b_start = b_start_in_stage<checked>;
  static constexpr int depth = checked.tile.block.k;
  static constexpr int short_depth = depth - Wgmma::k;  ///< The most that spares a stage a multiply.
  static constexpr bool splits_k = checked.tile.cluster.k > 1;
  static constexpr bool fills = fills_past_k(checked);
  static constexpr bool trades = trades_registers(checked);

  /// How much is multiplied of the stage that k ends within. Only `sum` ends a stage early, and never a tile's first.
  static LW_DEVICE int used_depth(const Params& params, const Work& work, int k) {
    if (promotes(checked) || checked.sparse || k == work.k_begin) return depth;
    return static_cast<int>(round_up<Word>(params.k - k, Wgmma::k));
  }

  template <class Partitioner, class Epilogue>
  static LW_DEVICE void produce(const Params& params, Ring& ring) {
    bool joined = false;
    Partitioner::for_each(params, [&](Work work) {
      if constexpr (splits_k) work = ClusterSums<checked>::my_part(work);
      const BoxLoader<checked, Operand::a> a(params, work, ignores_outside<Epilogue>);
      const BoxLoader<checked, Operand::b> b(params, work, ignores_outside<Epilogue>);
      if (!joined) {  // Only now, so that finding the first tile overlaps the setting up of the ring.
        Ring::join();
        wait_for_earlier_kernels();
        joined = true;
      }
      ring.announce(work);
      const auto fill_stage = [&](int k, int bytes, auto&& load) {
        ring.wait_until_empty();
        if (elect_one()) {
          const Barrier full = ring.expect(bytes + (checked.sparse ? Metadata::stage_bytes : 0));
          load(a, ring.data(), full);
          load(b, ring.data() + b_start, full);
          if constexpr (checked.sparse) Metadata(params, work).load(ring.data(), k, full);
        }
        if constexpr (reads_matrices<Epilogue>)
          prefetch_matrices<checked, typename Epilogue::Finishing>(params, work, k);
        __syncwarp();
        ring.advance();
      };
      // The last stage has code of its own, since every instruction of this loop delays the loads.
      const bool stops = fills && a.can_stop_at_k() && b.can_stop_at_k();
      const int whole_end = stops ? min(work.k_end, params.k - depth + 1) : work.k_end;
      int k = work.k_begin;
#pragma unroll 1
      for (; k < whole_end; k += depth) {
        fill_stage(k, a.stage_bytes() + b.stage_bytes(),
                   [&](const auto& loader, SharedAddress to, Barrier full) { loader.load(to, k, full); });
      }
      if (!stops || k >= work.k_end) return;
      const int used = used_depth(params, work, k);
      fill_stage(k, a.last_stage_bytes(used) + b.last_stage_bytes(used),
                 [&](const auto& loader, SharedAddress to, Barrier full) { loader.load_last(to, k, used, full); });
    });
    if (!joined) Ring::join();
    ring.dismiss();
    ring.drain();
  }

  static LW_DEVICE void pin_all(Sums& sums) {
#pragma unroll
    for (int i = 0; i < Sums::rows; ++i) pin(sums.part[i][0]);
  }

  /// A thread's metadata for the ring's stage. It is read before the fence, as wgmma's registers must be.
  struct StageMetadata {
    Word words[Sums::rows][ceil_div(depth, int{metadata_depth})] = {};

    LW_DEVICE StageMetadata(const Ring& ring, Coord mine) {
      if constexpr (checked.sparse) {
#pragma unroll
        for (int i = 0; i < Sums::rows; ++i) {
#pragma unroll
          for (int k = 0; k < depth; k += metadata_depth)
            words[i][k / metadata_depth] = Metadata::read(ring.data(), mine.row + i * Wgmma::m, k);
        }
      }
    }
  };

  /// The `i`th multiply's worth of rows of the ring's stage, at one depth.
  static LW_DEVICE void start_multiply(Accumulator& sums, const Ring& ring, const StageMetadata& metadata, Coord mine,
                                       int i, int k, bool accumulate) {
    const SharedView<a_tile> a_stage{ring.data()};
    const SharedView<b_tile> b_stage{ring.data() + b_start};
    const auto a = describe<Operand::a>(a_stage.at(mine.row + i * Wgmma::m, checked.sparse ? k / 2 : k));
    const auto b = describe<Operand::b>(b_stage.at(k, mine.col));
    if constexpr (checked.sparse) {
      constexpr int last = metadata_depth / Wgmma::k - 1;
      const typename Wgmma::Metadata word{{metadata.words[i][k / metadata_depth]}};
      if (k % metadata_depth == 0) return Wgmma::run(sums, a, b, word, accumulate);
      Wgmma::template run<Immediates{.selector = last}>(sums, a, b, word, accumulate);
    } else {
      Wgmma::run(sums, a, b, accumulate);
    }
  }

  /// Starts the multiplies of the ring's next stage, and returns that stage. The first of a tile overwrites the sums.
  static LW_DEVICE int start_stage(Sums& sums, Ring& ring, Coord mine, bool first) {
    ring.wait_until_full();
    const StageMetadata metadata(ring, mine);
    pin_all(sums);
    wgmma_fence();
#pragma unroll
    for (int k = 0; k < depth; k += Wgmma::k) {
#pragma unroll
      for (int i = 0; i < Sums::rows; ++i) start_multiply(sums.part[i][0], ring, metadata, mine, i, k, !first || k > 0);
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

  /// The same for a last stage that is only `left` deep, in groups of one multiply: ptxas allows no branch in a group.
  static LW_DEVICE int start_short_stage(Sums& sums, Ring& ring, Coord mine, int left) {
    ring.wait_until_full();
    const StageMetadata metadata(ring, mine);
#pragma unroll
    for (int k = 0; k < short_depth; k += Wgmma::k) {
      if (k > 0 && k >= left) break;
      pin_all(sums);
      wgmma_fence();
#pragma unroll
      for (int i = 0; i < Sums::rows; ++i) start_multiply(sums.part[i][0], ring, metadata, mine, i, k, true);
      wgmma_commit();
    }
    const int stage = ring.stage();
    ring.advance();
    return stage;
  }

  /// One stage's multiplies stay in flight while the next stage's are issued, so the tensor cores never drain.
  template <class Epilogue, class AllStarted>
  static LW_DEVICE void sum(Sums& sums, Ring& ring, const Work& work, Coord mine, Epilogue& epilogue,
                            AllStarted&& all_started) {
    int in_flight = start_stage(sums, ring, mine, true);
    const auto follow_with = [&](int started) {
      wgmma_wait<1>();
      ring.release(in_flight);
      in_flight = started;
    };
    int left = work.k_end - work.k_begin - depth;
#pragma unroll 1
    for (; left > short_depth; left -= depth) {
      follow_with(start_stage(sums, ring, mine, false));
      trickle(epilogue);
    }
    if (left > 0) follow_with(start_short_stage(sums, ring, mine, left));
    all_started();
    epilogue.flush();
    wgmma_wait();
    pin_all(sums);
    ring.release(in_flight);
  }

  /// wgmma reads its metadata's registers as it runs, so a stage ends before the next begins. Other warpgroups use the
  /// tensor cores meanwhile.
  template <class Epilogue, class AllStarted>
  static LW_DEVICE void sum_sparse(Sums& sums, Ring& ring, const Work& work, Coord mine, Epilogue& epilogue,
                                   AllStarted&& all_started) {
    int k = work.k_begin;
#pragma unroll 1
    do {
      const int started = start_stage(sums, ring, mine, k == work.k_begin);
      trickle(epilogue);
      wgmma_wait();
      pin_all(sums);
      ring.release(started);
      k += depth;
    } while (k < work.k_end);
    all_started();
    epilogue.flush();
  }

  /// Each `promotion_depth` is summed from zero, 64 rows at a time, and then added in f32. Other warpgroups use the
  /// tensor cores meanwhile.
  static LW_DEVICE void sum_promoting(const Params& params, Sums& sums, Ring& ring, const Work& work, Coord mine,
                                      int warp) {
    constexpr int step = promotion_depth(checked);
    constexpr int groups = depth / step * Sums::rows;
    Promotion<checked, step> promotion(params, work, mine + Sums::warp_offset(warp));
    sums = {};
    Accumulator short_sums{};
    // Waiting for the next stage beside the multiplies shortens the gap after them. Only these kinds gain by it.
    constexpr bool looks_ahead = !checked.sparse && checked.scaling <= Scaling::row;
#pragma unroll 1
    for (int stage_k = work.k_begin; stage_k < work.k_end; stage_k += depth, ring.advance()) {
      if (!looks_ahead || stage_k == work.k_begin) ring.wait_until_full();
      const StageMetadata metadata(ring, mine);
#pragma unroll
      for (int group = 0; group < groups; ++group) {
        const int i = group % Sums::rows;
        const int first_k = group / Sums::rows * step;
        pin(short_sums);
        wgmma_fence();
#pragma unroll
        for (int k = 0; k < step; k += Wgmma::k)
          start_multiply(short_sums, ring, metadata, mine, i, first_k + k, k > 0);
        wgmma_commit();
        if (i == 0) promotion.begin(stage_k + first_k);
        if (looks_ahead && group == groups - 1 && stage_k + depth < work.k_end) ring.wait_until_next_is_full();
        wgmma_wait();
        pin(short_sums);
        if (group == groups - 1) ring.release(ring.stage());
        promotion.add(sums, i, 0, short_sums);
        pin(sums.part[i][0]);
        if (i == Sums::rows - 1) promotion.end(sums, stage_k + first_k);
      }
    }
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
    // Neither stream-K nor a store that keeps unfinished sums has registers to spare for the test.
    constexpr bool cramped =
        checked.partition == PartitionKind::stream_k || requires { requires Epilogue::finishes_late; };
    constexpr bool may_pass = ignores_outside<Epilogue> && !alternates && consumers(tile) > 1 && !cramped;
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
        epilogue.flush();
        sum_promoting(params, sums, ring, work, mine, warp);
        pass_turn();
      } else if constexpr (checked.sparse) {
        sum_sparse(sums, ring, work, mine, epilogue, pass_turn);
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
