// The pipeline for GPUs with tensor memory: one thread loads stages by TMA, another sums them by tcgen05.mma, and two
// warpgroups store each tile while the next is summed. In a pair of blocks, each loads half of B, and the first issues
// the multiplies of both. No GPU has run it for this project.
#pragma once

#include <lanewise/fragments/tcgen05_descriptor.cuh>
#include <lanewise/gemm/box_loader.cuh>
#include <lanewise/gemm/kernel.cuh>
#include <lanewise/gemm/stage_ring.cuh>
#include <lanewise/gemm/tcgen05_sums.cuh>
#include <lanewise/ptx_atoms/roles.cuh>
#include <lanewise/ptx_atoms/tcgen05/mma.cuh>

namespace lw::gemm {

template <Config Given>
class Tcgen05Pipeline {
  static_assert(Given.pipeline == PipelineKind::tcgen05, "Set the Config's pipeline to PipelineKind::tcgen05.");
  static constexpr Config checked = legal_or_stand_in(Given);

 public:
  static constexpr Config config = Given;
  using Sums = WarpSums<checked>;

  template <class Partitioner, class Epilogue>
  static LW_DEVICE void run(const Params& params, char* shared, char* epilogue_shared) {
    admit_later_kernels();
    const int warp = warp_index();
    Ring ring(shared_address(shared));
    TensorSums<checked> tiles(ring.unused_notes());
    if (warp == loading_warp && elect_one()) {
      prefetch(params.a_map);
      prefetch(params.b_map);
      tiles.set_up();
      ring.set_up(rank() == 0 ? group : 1);
    }
    __syncwarp();
    // The block holds all of its SM's registers, so no other can hold the tensor memory that it waits for.
    tiles.allocate(warp == issuing_warp);
    // Every warp waits here, so that no bounded wait below includes an earlier kernel's time.
    wait_for_earlier_kernels();
    if (warp >= warpgroup_warps) {
      grow_registers<register_trade(checked).consumer>();
      store<Partitioner, Epilogue>(params, tiles, epilogue_shared, warp - warpgroup_warps);
      return tiles.free(false);
    }
    shrink_registers<register_trade(checked).producer>();
    if (warp == loading_warp) load<Partitioner>(params, ring);
    if (warp == issuing_warp) rank() == 0 ? issue<Partitioner>(params, ring, tiles) : relay<Partitioner>(params, ring);
    tiles.free(warp == issuing_warp);
  }

 private:
  using Ring = StageRing<checked>;
  using Mma = tcgen05::Instruction<tensor_multiply_form(checked)>;
  static constexpr int loading_warp = 0;
  static constexpr int issuing_warp = 1;
  static constexpr int group = cta_group(checked);
  static constexpr Config loaded = as_loaded(checked);
  static constexpr SharedTile a_tile = stage_tile(checked, Operand::a);
  static constexpr SharedTile b_tile = stage_tile(checked, Operand::b);
  static constexpr int b_start = b_start_in_stage<checked>;
  static constexpr int depth = checked.tile.block.k;

  static LW_DEVICE int rank() { return GridPlace<checked.tile>::rank(); }

  /// A multiply reads whole stages, even where a pair's second block lies outside D, so none of their lines is skipped.
  template <class Partitioner>
  static LW_DEVICE void load(const Params& params, Ring& ring) {
    constexpr int loaded_cols = loaded.tile.block.n;
    Partitioner::for_each(params, [&](Work work) {
      work.origin.col += rank() * loaded_cols;
      const BoxLoader<loaded, Operand::a> a(params, work, false);
      const BoxLoader<loaded, Operand::b> b(params, work, false);
#pragma unroll 1
      for (int k = work.k_begin; k < work.k_end; k += depth, ring.advance()) {
        ring.wait_until_empty();
        __syncwarp();
        if (elect_one()) {
          const Barrier full = ring.expect(a.stage_bytes() + b.stage_bytes());
          a.load(ring.data(), k, full);
          b.load(ring.data() + b_start, k, full);
        }
        __syncwarp();
      }
    });
    ring.drain();
  }

  /// The first multiply of a tile overwrites the sums.
  static LW_DEVICE void multiply_stage(tcgen05::TensorAddress sums, const Ring& ring, bool first) {
    const SharedView<a_tile> a{ring.data()};
    const SharedView<b_tile> b{ring.data() + b_start};
#pragma unroll
    for (int k = 0; k < depth; k += Mma::k) {
      Mma::run(sums, tcgen05::describe<Operand::a>(a.at(0, k)), tcgen05::describe<Operand::b>(b.at(k, 0)),
               !first || k > 0);
    }
    commit_multiplies<checked>(ring.releaser());
  }

  template <class Partitioner>
  static LW_DEVICE void issue(const Params& params, Ring& ring, TensorSums<checked>& tiles) {
    Partitioner::for_each(params, [&](const Work& work) {
      const tcgen05::TensorAddress sums = tiles.wait_until_drained();
#pragma unroll 1
      for (int k = work.k_begin; k < work.k_end; k += depth, ring.advance()) {
        ring.wait_until_full();
        if constexpr (group == 2) asm volatile("fence.acquire.sync_restrict::shared::cluster.cluster;" ::: "memory");
        __syncwarp();
        tcgen05::fence_after_sync();
        if (elect_one()) {
          multiply_stage(sums, ring, k == work.k_begin);
          if (work.k_end - k <= depth) tiles.commit();
        }
        __syncwarp();
      }
      tiles.advance();
    });
  }

  /// A pair's second block tells the first as each of its stages arrives. TMA could do that itself, under
  /// `.cta_group::2`, but `validate` has no check of that form.
  template <class Partitioner>
  static LW_DEVICE void relay(const Params& params, Ring& ring) {
    Partitioner::for_each(params, [&](const Work& work) {
#pragma unroll 1
      for (int k = work.k_begin; k < work.k_end; k += depth, ring.advance()) {
        ring.wait_until_full();
        __syncwarp();
        // An arrival that released to the cluster would order global memory too, which is far slower.
        asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
        if (elect_one()) ring.report_full_to(0);
        __syncwarp();
      }
    });
  }

  template <class Partitioner, class Epilogue>
  static LW_DEVICE void store(const Params& params, TensorSums<checked>& tiles, char* epilogue_shared, int warp) {
    const Coord mine = row(TensorSums<checked>::first_row(warp));
    Epilogue epilogue(params, epilogue_shared, warp);
    Partitioner::for_each(params, [&](const Work& work) {
      Sums sums;
      tiles.take(sums, mine.row);
      tiles.advance();
      epilogue.store(sums, work, mine);
      epilogue.flush();
    });
    epilogue.finish();
  }
};

}  // namespace lw::gemm
