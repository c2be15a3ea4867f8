// The part of a tile that a store holds back. All SMs end their tiles together, and so many stores at once would keep
// the tensor cores waiting and starve the loads. So groups of sums wait in spare registers, and leave one at a time
// during the next tile.
#pragma once

#include <lanewise/gemm/config/memory.cuh>
#include <lanewise/gemm/config/params.cuh>

namespace lw::gemm {

/// Says when each group leaves; the store keeps the sums. Each `send` takes the group's index among all of the tile's.
template <Config C, bool ChangesSums>
class Backlog {
 public:
  static constexpr int groups = store_groups(C);
  static constexpr int held = held_groups(C, ChangesSums);
  static constexpr int prompt = groups - held;

  LW_DEVICE explicit Backlog(int warp) : first_rest_(ChangesSums ? 1 + warp / warpgroup_warps * 2 : 0) {}

  /// The last tile's groups have all left.
  LW_DEVICE void hold(int batch, Coord origin) {
    batch_ = batch;
    origin_ = origin;
    waiting_ = held;
    rest_ = first_rest_;
  }

  [[nodiscard]] LW_DEVICE int batch() const { return batch_; }
  [[nodiscard]] LW_DEVICE Coord origin() const { return origin_; }

  template <class Send>
  LW_DEVICE void trickle(const Params& params, Send&& send) {
    if (held == 0 || waiting_ == 0 || --rest_ > 0) return;
    constexpr int depth = C.tile.block.k;
    rest_ = min(params.k / (depth * (held + 1)), 4);
    send_next(send);
  }

  template <class Send>
  LW_DEVICE void flush(Send&& send) {
#pragma unroll 1
    while (held > 0 && waiting_ > 0) send_next(send);
  }

 private:
  template <class Send>
  LW_DEVICE void send_next(Send&& send) {
    send(groups - waiting_);
    --waiting_;
  }

  int first_rest_;  ///< It differs between warpgroups, so that one can multiply while another finishes sums.
  int batch_ = 0;
  Coord origin_;
  int waiting_ = 0;  ///< Groups.
  int rest_ = 0;     ///< Stages until the next may go.
};

}  // namespace lw::gemm
