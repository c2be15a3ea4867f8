// The epilogue for sm_90 and 16-byte pitches: stmatrix into swizzled strips, which TMA writes out and clips at D's
// edges. Each warp has two strips of its own, so warps never wait for one another.
#pragma once

#include <lanewise/fragments/load_store.cuh>
#include <lanewise/gemm/kernel.cuh>
#include <lanewise/gemm/sums.cuh>
#include <lanewise/ptx_atoms/bulk_copy.cuh>
#include <lanewise/ptx_atoms/roles.cuh>

namespace lw::gemm {

template <Config C>
class TmaStore {
  static_assert(C.epilogue == EpilogueKind::tma, "Set the Config's epilogue to EpilogueKind::tma.");
  using Sums = WarpSums<C>;
  using Strip = typename Sums::Strip;
  using Copy = Instruction<box_copy_form(Direction::store)>;
  static constexpr int buffers = strips_per_warp(C.epilogue);
  static constexpr int strip_bytes = strip_tile(C).bytes();

  // Strips beyond the buffers would wait for TMA with the tensor cores idle. Where registers allow, they wait there.
  static constexpr int spare_strips = (register_budget(C) - accumulator_registers(C) - 64) / Strip::size;
  static constexpr int late_strips = Sums::strips - buffers;
  static constexpr int held = late_strips > 0 && late_strips <= spare_strips ? late_strips : 0;

 public:
  LW_DEVICE TmaStore(const Params& params, char* shared, int warp)
      : map_(params.d_map), buffers_(shared_address(shared) + warp * buffers * strip_bytes) {
    if (warp == 0 && elect_one()) prefetch(map_);
  }

  LW_DEVICE void store(const Sums& sums, Coord origin) {
    flush();
#pragma unroll
    for (int strip = 0; strip < Sums::strips - held; ++strip) {
      send(sums.narrow(strip), origin + Sums::strip_offset(strip));
    }
    if constexpr (held > 0) {
#pragma unroll
      for (int i = 0; i < held; ++i) held_[i] = sums.narrow(buffers + i);
      held_origin_ = origin;
      holding_ = true;
    }
  }

  LW_DEVICE void flush() {
    if constexpr (held > 0) {
      if (!holding_) return;
#pragma unroll
      for (int i = 0; i < held; ++i) send(held_[i], held_origin_ + Sums::strip_offset(buffers + i));
      holding_ = false;
    }
  }

  /// Shared memory must outlive TMA's reads of it.
  LW_DEVICE void finish() {
    flush();
    bulk_wait_for_reads();
  }

 private:
  LW_DEVICE void send(const Strip& strip, Coord at) {
    const SharedAddress buffer = buffers_ + next_ * strip_bytes;
    next_ = (next_ + 1) % buffers;
    bulk_wait_for_reads<buffers - 1>();  // Only the elected lane has stores to wait for.
    __syncwarp();
    lw::store(SharedView<strip_tile(C)>{buffer}, strip);
    fence_async_proxy();
    __syncwarp();
    if (elect_one()) {
      Copy::run(map_, BoxOrigin{at.col, at.row}, buffer);
      bulk_commit();
    }
  }

  const TensorMap& map_;
  SharedAddress buffers_;
  Word next_ = 0;
  Strip held_[held > 0 ? held : 1] = {};
  Coord held_origin_;
  bool holding_ = false;
};

}  // namespace lw::gemm
