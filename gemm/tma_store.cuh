// The epilogue for sm_90 and a 16-bit D with a 16-byte pitch: stmatrix into swizzled strips, which TMA writes out and
// clips at D's edges. Each warp has strips of its own, so warps never wait for one another, except that with exchanged
// operands a warpgroup transposes its strips into one box.
#pragma once

#include <lanewise/fragments/load_store.cuh>
#include <lanewise/gemm/backlog.cuh>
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
  using Sums = StoredSums<checked>;
  using Strip = typename Sums::Strip;
  using Copy = Instruction<box_copy_form(Direction::store)>;
  static constexpr int buffers = strips_per_warp(checked);
  static constexpr int box_warps = warps_per_box(checked);
  static constexpr int box_bytes = box_tile(checked).bytes();

  static constexpr bool holds_sums = Finisher::changes_sums;
  using Held = Backlog<checked, holds_sums>;
  static constexpr int group = group_sums(checked) / (2 * Strip::size);  ///< In strips.
  static constexpr int held = Held::held;
  static constexpr int prompt = Held::prompt;
  static constexpr int first_held_strip = prompt * group;
  static constexpr int first_held_sum = first_held_strip * 2 * Strip::size;

 public:
  using Finishing = Finisher;
  static constexpr bool ignores_outside = gemm::ignores_outside<Finisher>;
  static constexpr bool finishes_late = holds_sums && held > 0;

  LW_DEVICE TmaStore(const Params& params, char* shared, int warp)
      : params_(params),
        warp_(warp),
        buffers_(shared_address(shared) + warp / box_warps * buffers * box_bytes),
        backlog_(warp) {
    if (warp == 0 && elect_one()) prefetch(params.d_map);
  }

  template <class Owns = EverySum>
  LW_DEVICE void store(const Sums& sums, const Work& work, Coord mine, Owns owns = {}) {
    const Finisher finisher(params_, work.batch);
    const Coord origin = work.origin + mine;
    const auto narrowed = [&](int strip) { return sums.narrow(strip, finisher, origin); };
#pragma unroll
    for (int index = 0; index < prompt; ++index) send_now(index, work.batch, origin, narrowed, owns);
    if constexpr (held > 0) {
      if constexpr (holds_sums) {
#pragma unroll
        for (int i = first_held_sum; i < Sums::size; ++i) held_sums_[i - first_held_sum] = sums.at(i);
      } else {
#pragma unroll
        for (int i = first_held_strip; i < Sums::strips; ++i) held_strips_[i - first_held_strip] = narrowed(i);
      }
      backlog_.hold(work.batch, origin);
    }
  }

  LW_DEVICE void trickle() { backlog_.trickle(params_, held_sender()); }
  LW_DEVICE void flush() { backlog_.flush(held_sender()); }

  /// Shared memory must outlive TMA's reads of it.
  LW_DEVICE void finish() {
    flush();
    bulk_wait_for_reads();
  }

 private:
  LW_DEVICE Strip held_strip(int strip) const {
    if constexpr (holds_sums) {
      return Sums::narrow(strip, Finisher(params_, backlog_.batch()), backlog_.origin(),
                          [&](int index) { return held_sums_[index - first_held_sum]; });
    } else {
      return held_strips_[strip - first_held_strip];
    }
  }

  /// A pipeline has several copies of this, so groups share all of its code but the writing of their registers.
  LW_DEVICE auto held_sender() {
    return [this](int next) {
      send(next, backlog_.batch(), backlog_.origin(), EverySum{}, [&](SharedAddress buffer) {
#pragma unroll
        for (int index = prompt; index < Held::groups; ++index) {
          if (index != next) continue;
#pragma unroll
          for (int i = 0; i < group; ++i) {
            if (is_sent(index * group + i, EverySum{})) write(buffer, i, held_strip(index * group + i));
          }
        }
      });
    };
  }

  LW_DEVICE void sync_box_warps() const {
    if constexpr (box_warps == 1) {
      __syncwarp();
    } else {
      asm volatile("bar.sync %0, %1;" ::"r"(1 + warp_ / box_warps), "n"(box_warps * warp_lanes) : "memory");
    }
  }

  template <class Owns>
  static LW_DEVICE bool is_sent(int strip, Owns owns) {
    return (Sums::strips % group == 0 || strip < Sums::strips) && owns(strip * 2 * Strip::size);
  }

  LW_DEVICE void write(SharedAddress buffer, int place, const Strip& strip) const {
    lw::store(SharedView<box_tile(checked)>{buffer + place * box_bytes, row(warp_ % box_warps * strip_rows)}, strip);
  }

  /// `index` counts groups, and must be known at compile time.
  template <class Strips, class Owns>
  LW_DEVICE void send_now(int index, int batch, Coord origin, Strips&& strips, Owns owns) {
    const int first = index * group;
    if (group == 1 && !is_sent(first, owns)) return;
    Strip ready[group];
#pragma unroll
    for (int i = 0; i < group; ++i) {
      if (is_sent(first + i, owns)) ready[i] = strips(first + i);
    }
    send(index, batch, origin, owns, [&](SharedAddress buffer) {
#pragma unroll
      for (int i = 0; i < group; ++i) {
        if (is_sent(first + i, owns)) write(buffer, i, ready[i]);
      }
    });
  }

  /// `fill(buffer)` writes the group's strips, once TMA has read those that were there before.
  template <class Owns, class Fill>
  LW_DEVICE void send(int index, int batch, Coord origin, Owns owns, Fill&& fill) {
    const int first = index * group;
    const SharedAddress buffer = buffers_ + next_ * (group * box_bytes);
    next_ ^= 1;
    bulk_wait_for_reads<1>();  // Only the elected lane has stores to wait for.
    sync_box_warps();
    fill(buffer);
    fence_async_proxy();
    sync_box_warps();
    if (warp_ % box_warps == 0 && elect_one()) {
#pragma unroll
      for (int i = 0; i < group; ++i) {
        const Coord at = origin + Sums::strip_offset(first + i);
        // TMA would take its time to write nothing.
        if (!is_sent(first + i, owns) || at.row >= params_.m || at.col >= params_.n) continue;
        const Coord in_d = oriented(checked.operands, at);
        Copy::run(in_d.row == params_.d_edge_row ? params_.d_edge_map : params_.d_map,
                  BoxOrigin{in_d.col, batch * params_.d_batch_lines + in_d.row}, buffer + i * box_bytes);
      }
      bulk_commit();
    }
  }

  const Params& params_;
  int warp_;
  SharedAddress buffers_;
  Held backlog_;
  Word next_ = 0;
  Strip held_strips_[held * group + 1] = {};
  typename Finisher::Sum held_sums_[held * group * 2 * Strip::size + 1] = {};
};

}  // namespace lw::gemm
