// Split-K inside a cluster. Blocks sum different ranges of k for one tile, and each finishes some of its strips: the
// others write their parts of those straight into its shared memory. It takes one launch and no workspace.
#pragma once

#include <lanewise/gemm/numbers.cuh>
#include <lanewise/gemm/partitioners.cuh>
#include <lanewise/gemm/sums.cuh>
#include <lanewise/ptx_atoms/mbarrier.cuh>

namespace lw::gemm {

/// One consumer warp's side of the exchange. It deals only with the same warp of the other blocks.
template <Config C>
class ClusterSums {
  using Sums = WarpSums<C>;
  using Sum = Register<sum_type(C.type)>;
  using Chunk = Vector<Sum, 4>;
  static constexpr int parts = C.tile.cluster.k;
  static constexpr int tiles = C.tile.cluster.tiles();
  static constexpr int box_warps = warps_per_box(C);
  static constexpr int strip_sums = Sums::size / Sums::strips;
  static constexpr int strip_bytes = strip_sums * sizeof(Sum) * warp_lanes;

 public:
  /// This block's share of a tile's k. The tile has at least one stage for each block.
  static LW_DEVICE Work my_part(Work work) {
    constexpr int depth = C.tile.block.k;
    const EvenSplit split(ceil_div(work.k_end - work.k_begin, depth), parts);
    work.k_end = min(work.k_begin + split.begin(part() + 1) * depth, work.k_end);
    work.k_begin += split.begin(part()) * depth;
    return work;
  }

  LW_DEVICE ClusterSums(SharedAddress inbox, Barrier arrived, int warp)
      : inbox_(inbox + (warp % box_warps * strip_bytes + lane_index() * static_cast<int>(sizeof(Chunk)))),
        arrived_(arrived),
        first_box_(warp / box_warps * Sums::strips) {}

  /// Whether this block finishes the sum with that index.
  LW_DEVICE bool operator()(int index) const { return owner(index / strip_sums) == part(); }

  /// Completes the sums that this block finishes. Parts are added in rising k, so the bits repeat.
  LW_DEVICE void exchange(Sums& sums) const {
    int owned = 0;
#pragma unroll
    for (int strip = 0; strip < Sums::strips; ++strip) {
      owner(strip) == part() ? static_cast<void>(++owned) : send(sums, strip);
    }
    if (owned == 0) return;
    if (lane_index() == 0) arrived_.arrive_expecting(owned * (parts - 1) * strip_bytes);
    arrived_.wait(0);
#pragma unroll
    for (int strip = 0; strip < Sums::strips; ++strip) {
      if (owner(strip) == part()) add_parts(sums, strip);
    }
  }

 private:
  static LW_DEVICE int part() { return static_cast<int>(blockIdx.x / tiles % parts); }
  [[nodiscard]] LW_DEVICE int owner(int strip) const { return static_cast<int>((first_box_ + strip) % parts); }

  /// Where the owner keeps what `from` sent. Sums travel in register order, so no access has a bank conflict.
  [[nodiscard]] LW_DEVICE SharedAddress place(int strip, int from) const {
    const int earlier = static_cast<int>((first_box_ + strip) / parts) * (parts - 1);
    return inbox_ + (earlier + from - (from > owner(strip) ? 1 : 0)) * (box_warps * strip_bytes);
  }

  LW_DEVICE void send(const Sums& sums, int strip) const {
    const int rank = owner(strip) * tiles + static_cast<int>(blockIdx.x % tiles);
    const SharedAddress to = in_block(place(strip, part()), rank);
    const SharedAddress signal = in_block(arrived_.address, rank);
#pragma unroll
    for (int i = 0; i < strip_sums; i += 4) {
      const auto bits = [&](int j) { return __builtin_bit_cast(Word, sums.at(strip * strip_sums + i + j)); };
      asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%2, %3, %4, %5}, [%1];"
                   :
                   : "r"((to + offset_of(i)).value), "r"(signal.value), "r"(bits(0)), "r"(bits(1)), "r"(bits(2)),
                     "r"(bits(3))
                   : "memory");
    }
  }

  LW_DEVICE void add_parts(Sums& sums, int strip) const {
#pragma unroll
    for (int i = 0; i < strip_sums; i += 4) {
      const int first = strip * strip_sums + i;
      Chunk total{};
#pragma unroll
      for (int from = 0; from < parts; ++from) {
        Chunk chunk{sums.at(first), sums.at(first + 1), sums.at(first + 2), sums.at(first + 3)};
        if (from != part()) chunk = read(place(strip, from) + offset_of(i));
#pragma unroll
        for (int j = 0; j < 4; ++j)
          total.element[j] = from == 0 ? chunk.element[j] : total.element[j] + chunk.element[j];
      }
#pragma unroll
      for (int j = 0; j < 4; ++j) sums.set(first + j, total.element[j]);
    }
  }

  static LW_DEVICE int offset_of(int sum) { return sum * static_cast<int>(sizeof(Sum)) * warp_lanes; }

  static LW_DEVICE Chunk read(SharedAddress from) {
    Word words[4];
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(from.value)
                 : "memory");
    const auto sum = [&](int j) { return __builtin_bit_cast(Sum, words[j]); };
    return {sum(0), sum(1), sum(2), sum(3)};
  }

  SharedAddress inbox_;
  Barrier arrived_;
  Word first_box_;
};

}  // namespace lw::gemm
