// The outer loop of the pipelines in which every warp both loads and multiplies.
#pragma once

#include <lanewise/fragments/elements.cuh>
#include <lanewise/gemm/kernel.cuh>
#include <lanewise/ptx_atoms/roles.cuh>

namespace lw::gemm {

/// `value`, by way of a shuffle, so that the addresses made from it are worked out for each work. Otherwise they live
/// through the epilogue too, and if ptxas spills one there, it reloads it in every turn of the main loop.
LW_DEVICE int for_this_work(int value) { return __shfl_sync(~0U, value, lane_index()); }

/// `value`, with its origin hidden. From sm_100 on the compiler would otherwise work it out again in the main loop.
LW_DEVICE Word kept_in_register(Word value) {
  asm("" : "+r"(value));
  return value;
}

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
