// The epilogue for sm_90 and one 16-bit D with a 16-byte pitch: stmatrix into swizzled strips, which TMA writes out and
// clips at D's edges. Each warp has two strips of its own, so warps never wait for one another.
#pragma once

#include <lanewise/fragments/load_store.cuh>
#include <lanewise/gemm/finish.cuh>
#include <lanewise/gemm/kernel.cuh>
#include <lanewise/gemm/sums.cuh>
#include <lanewise/ptx_atoms/bulk_copy.cuh>
#include <lanewise/ptx_atoms/roles.cuh>

namespace lw::gemm {

template <Config Given, class Finisher = Finish<Given>>
class TmaStore {
  static constexpr Config checked = legal_or_stand_in(Given);
  static_assert(checked.epilogue == EpilogueKind::tma, "Set the Config's epilogue to EpilogueKind::tma.");
  using Sums = WarpSums<checked>;
  using Strip = typename Sums::Strip;
  using Copy = Instruction<box_copy_form(Direction::store)>;
  static constexpr int buffers = strips_per_warp(checked.epilogue);
  static constexpr int strip_bytes = strip_tile(checked).bytes();

  // Strips beyond the buffers would wait for TMA with the tensor cores idle. Where registers allow, they wait there.
  static constexpr int spare_strips = (register_budget(checked) - accumulator_registers(checked) - 64) / Strip::size;
  static constexpr int late_strips = Sums::strips - buffers;
  static constexpr bool may_hold = teams(checked) == 1 && !promotes(checked) && !Finisher::changes_sums;
  static constexpr int held = may_hold && late_strips > 0 && late_strips <= spare_strips ? late_strips : 0;

 public:
  LW_DEVICE TmaStore(const Params& params, char* shared, int warp)
      : params_(params), buffers_(shared_address(shared) + warp * buffers * strip_bytes) {
    if (warp == 0 && elect_one()) prefetch(params.d_map);
  }

  LW_DEVICE void store(const Sums& sums, const Work& work, Coord mine) {
    const Finisher finisher(params_, work.batch);
    const Coord origin = work.origin + mine;
    flush();
#pragma unroll
    for (int strip = 0; strip < Sums::strips - held; ++strip) {
      send(sums.narrow(strip, finisher, origin), origin + Sums::strip_offset(strip));
    }
    if constexpr (held > 0) {
#pragma unroll
      for (int i = 0; i < held; ++i) held_[i] = sums.narrow(buffers + i, finisher, origin);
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
    lw::store(SharedView<strip_tile(checked)>{buffer}, strip);
    fence_async_proxy();
    __syncwarp();
    if (elect_one()) {
      Copy::run(params_.d_map, BoxOrigin{at.col, at.row}, buffer);
      bulk_commit();
    }
  }

  const Params& params_;
  SharedAddress buffers_;
  Word next_ = 0;
  Strip held_[held > 0 ? held : 1] = {};
  Coord held_origin_;
  bool holding_ = false;
};

}  // namespace lw::gemm
