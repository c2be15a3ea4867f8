// The outer loop of the pipelines in which every warp both loads and multiplies.
#pragma once

#include <lanewise/gemm/kernel.cuh>
#include <lanewise/ptx_atoms/roles.cuh>

namespace lw::gemm {

/// `accumulate(sums, work, mine)` adds up the warp's part of a work, and leaves the stages free for the next.
template <Config C, class Sums, class Partitioner, class Epilogue, class Accumulate>
LW_DEVICE void run_warps(const Params& params, char* epilogue_shared, Accumulate&& accumulate) {
  follow_earlier_kernels();
  constexpr Tile tile = C.tile;
  const int warp = warp_index();
  const Coord mine = consumer_origin(tile, warp);
  Epilogue epilogue(params, epilogue_shared, warp);
  Partitioner::for_each(params, [&](const Work& work) {
    Sums sums{};
    accumulate(sums, work, mine);
    epilogue.store(sums, work, mine);
    epilogue.flush();
  });
  epilogue.finish();
}

}  // namespace lw::gemm
