// The pipeline for every GPU from sm_75 on: a ring of stages filled by `StageLoader`, read by ldmatrix, summed by
// mma.sync.
#pragma once

#include <lanewise/gemm/chunk_loader.cuh>
#include <lanewise/gemm/promotion.cuh>
#include <lanewise/gemm/warp_loop.cuh>
#include <lanewise/gemm/warp_multiplier.cuh>

namespace lw::gemm {

template <Config Given>
class MmaPipeline {
  static_assert(Given.pipeline == PipelineKind::mma, "Set the Config's pipeline to PipelineKind::mma.");
  static constexpr Config checked = legal_or_stand_in(Given);

 public:
  static constexpr Config config = Given;
  using Sums = WarpSums<checked>;

  template <class Partitioner, class Epilogue>
  static LW_DEVICE void run(const Params& params, char* shared, char* epilogue_shared) {
    run_warps<checked, Sums, Partitioner, Epilogue>(params, epilogue_shared,
                                                    [&](Sums& sums, const Work& work, Coord mine) {
                                                      accumulate(sums, params, work, shared_address(shared), mine);
                                                    });
  }

 private:
  /// Each slice is read while the one before it is multiplied, and the copies are spread between them.
  static LW_DEVICE void accumulate(Sums& sums, const Params& params, const Work& work, SharedAddress ring, Coord mine) {
    using Loader = StageLoader<checked>;
    using Multiplier = WarpMultiplier<checked>;
    constexpr int slices = Multiplier::slices;
    constexpr int depth = checked.tile.block.k;
    Loader loader(params, work);
    int writing = loader.fill_all_but_one(ring);
    const Multiplier multiplier(ring, mine);
    Promotion<checked, depth> promotion(params, work, mine);
    int reading = 0;
    Loader::wait_for_next();

    typename Multiplier::Slice operands[2];
    operands[0] = multiplier.read(reading, 0);
    // The shuffle tells the compiler that all lanes agree, so that it counts in uniform registers.
#pragma unroll 1
    for (int left = __shfl_sync(~0U, work.k_end - work.k_begin, 0); left > 0; left -= depth) {
      promotion.begin(work.k_end - left);
#pragma unroll
      for (int slice = 0; slice < slices; ++slice) {
        const bool last = slice == slices - 1;
        if (last) {
          Loader::wait_for_next();
          writing = reading;
          reading = Loader::next(reading);
        }
        operands[(slice + 1) % 2] = multiplier.read(reading, (slice + 1) % slices);
        if (!last) loader.copy(ring + writing, slice, slices - 1);
        Multiplier::multiply(sums, operands[slice % 2], promotion);
      }
      promotion.end(sums, work.k_end - left);
    }
    Loader::drain();
  }
};

}  // namespace lw::gemm
