// Stream-K: the last, partial wave of tiles is dealt out by stages, so that every SM ends at the same time. The cluster
// that sums the end of a tile adds the earlier parts, in order, and applies the epilogue. It takes one launch.
#pragma once

#include <lanewise/fragments/elements.cuh>
#include <lanewise/gemm/config/tile_order.cuh>
#include <lanewise/gemm/numbers.cuh>
#include <lanewise/gemm/partitioners.cuh>

namespace lw::gemm {

/// Whole waves of tiles run as `Persistent`'s do. The stages of the rest are dealt evenly to `params.parts` clusters.
template <Tile T>
struct StreamK {
  /// A share is walked from its end. So a cluster sends its part before it waits, and waits only for lower clusters.
  /// That cannot deadlock while all clusters are resident, which a cooperative launch guarantees. It also keeps
  /// clusters at just two depths of k, where they find each other's loads in L2.
  template <class Visit>
  static LW_DEVICE void for_each(const Params& params, Visit&& visit) {
    using Place = GridPlace<T>;
    const TileOrder order = Place::order(params);
    const int steps = Place::steps(params);
    const int me = Place::cluster();
    const EvenSplit split((order.count() - params.whole_tiles) * steps, params.parts);
    const int begin = me < params.parts ? split.begin(me) : 0;
    int end = me < params.parts ? split.begin(me + 1) : 0;
    // One loop, so that the pipeline is inlined once.
    for (int whole = me; whole < params.whole_tiles || begin < end; whole += Place::clusters()) {
      const bool shared = whole >= params.whole_tiles;
      const int tile = shared ? (end - 1) / steps : 0;
      Work work = Place::work(params, shared ? params.whole_tiles + tile : whole);
      if (shared) {
        const int tile_begin = tile * steps;
        const int first = max(begin, tile_begin);
        work = Place::part_of(work, first - tile_begin, end - tile_begin, me);
        if (end == tile_begin + steps) {
          work.slot = -1;
          work.earlier_parts = me - split.owner(tile_begin);
        }
        end = first;
      }
      visit(work);
    }
  }
};

/// Waits until `flag` holds `value`. After `polls` reads it traps, so that a wait that cannot end fails the launch.
LW_DEVICE void wait_for_flag(const DoubleWord* flag, DoubleWord value, Word polls) {
  for (DoubleWord seen = ~value; seen != value; --polls) {
    if (polls == 0) __trap();
    asm volatile("ld.acquire.gpu.global.b64 %0, [%1];" : "=l"(seen) : "l"(flag) : "memory");
  }
}

/// Hands parts from warp to warp through the workspace, and complete sums to the epilogue `Whole`.
template <Config Given, class Whole>
class RelayStore : public Whole {
  static constexpr Config checked = legal_or_stand_in(Given);
  using Sum = Register<sum_type(checked.type)>;
  static constexpr int warps = warps_per_team(checked);
  static constexpr int blocks = checked.tile.cluster.size();

  /// Any other value means "not yet", and the reader clears it, so the workspace needs no preparing. As sums, its
  /// halves and its whole are signalling NaNs, which no arithmetic gives.
  static constexpr DoubleWord sent = 0x7ff4'c1a9'7f93'5e27;

 public:
  LW_DEVICE RelayStore(const Params& params, char* shared, int warp)
      : Whole(params, shared, warp), params_(params), warp_(warp % warps) {}

  template <class Sums>
  LW_DEVICE void store(Sums& sums, const Work& work, Coord mine) {
    const bool inside = work.origin.row + mine.row < params_.m && work.origin.col + mine.col < params_.n;
    if (work.slot >= 0) {
      if (inside) send(sums, work.slot, work.origin + mine + Sums::lane_offset());
      return;
    }
#pragma unroll 1
    for (int back = inside ? work.earlier_parts : 0; back > 0; --back) {
      receive(sums, static_cast<int>(blockIdx.x) + slot_of(-back, blocks, 0));
    }
    Whole::store(sums, work, mine);
  }

 private:
  /// Sums travel in register order, so each access by a warp is one contiguous run.
  template <class Sums>
  struct Parcel {
    static constexpr int width = Sums::size * sizeof(Sum) % chunk_bytes == 0 ? chunk_bytes / sizeof(Sum) : 1;
    using Run = Vector<Sum, width>;
    Run run[Sums::size / width][warp_lanes];
    DoubleWord flag;
    char padding[relay_flag_bytes - sizeof flag];
  };

  template <class Sums>
  LW_DEVICE Parcel<Sums>& parcel(int slot) const {
    static_assert(sizeof(Parcel<Sums>) * warps == slot_bytes(checked));
    return static_cast<Parcel<Sums>*>(params_.partials)[slot * warps + warp_];
  }

  /// Sums outside D may be made of whatever shared memory held, so zeros go in their place.
  template <class Sums>
  LW_DEVICE void send(const Sums& sums, int slot, Coord first) const {
    constexpr int width = Parcel<Sums>::width;
    Parcel<Sums>& to = parcel<Sums>(slot);
#pragma unroll
    for (int i = 0; i < Sums::size / width; ++i) {
      typename Parcel<Sums>::Run run;
#pragma unroll
      for (int j = 0; j < width; ++j) {
        const Coord at = Sums::offset(i * width + j);
        run.element[j] =
            at.row < params_.m - first.row && at.col < params_.n - first.col ? sums.at(i * width + j) : Sum{};
      }
      to.run[i][lane_index()] = run;
    }
    __syncwarp();
    if (lane_index() == 0) asm volatile("st.release.gpu.global.b64 [%0], %1;" ::"l"(&to.flag), "l"(sent) : "memory");
  }

  /// About ten seconds, plus what a block's whole share would take on the slowest GPU, which does some 2^10 multiplies
  /// in the time of one poll. Polls, unlike a clock, stand still while another process has the GPU.
  [[nodiscard]] LW_DEVICE Word most_polls() const {
    const float multiplies = 1.0F * params_.m * params_.n * params_.k * params_.batches;
    return __float2uint_rz(0x1p25F + __fdividef(multiplies * 0x1p-10F, static_cast<float>(gridDim.x)));
  }

  template <class Sums>
  LW_DEVICE void receive(Sums& sums, int slot) const {
    constexpr int width = Parcel<Sums>::width;
    Parcel<Sums>& from = parcel<Sums>(slot);
    wait_for_flag(&from.flag, sent, most_polls());
    __syncwarp();
#pragma unroll
    for (int i = 0; i < Sums::size / width; ++i) {
      const auto run = from.run[i][lane_index()];
#pragma unroll
      for (int j = 0; j < width; ++j) sums.add(i * width + j, run.element[j]);
    }
    if (lane_index() == 0) from.flag = 0;
  }

  const Params& params_;
  int warp_;
};

}  // namespace lw::gemm
