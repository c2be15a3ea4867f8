// Stores of 32-bit sums that fill cache lines. As wgmma leaves them, a warp's store brings 32 bytes to each of 8 lines,
// which takes 8 cycles from the multiplies' reads of shared memory. So lanes first trade sums among themselves.
#pragma once

#include <lanewise/gemm/numbers.cuh>

namespace lw::gemm {

/// A thread's 16 sums of 16 rows by 32 columns, traded so that each 8 lanes hold a row.
template <class Sum>
class WideRows {
 public:
  static constexpr int cols = 32;
  static constexpr int run = 4;
  static constexpr int runs = 4;

  /// `sum_at` takes 0 to 15, in an accumulator's order. The whole warp calls this.
  template <class SumAt>
  LW_DEVICE explicit WideRows(SumAt sum_at) {
#pragma unroll
    for (int i = 0; i < runs; ++i) {
#pragma unroll
      for (int j = 0; j < run; ++j) held[i].element[j] = sum_at(i % 2 * 8 + j / 2 * 4 + i / 2 * 2 + j % 2);
#pragma unroll
      for (int j = 0; j < 2; ++j) trade(held[i].element[j], held[i].element[j + 2], 1);
    }
#pragma unroll
    for (int i = 0; i < runs; i += 2) {
#pragma unroll
      for (int j = 0; j < run; ++j) trade(held[i].element[j], held[i + 1].element[j], 4);
    }
  }

  /// Where the lane's first run lies, from the warp's.
  static LW_DEVICE Coord lane_offset() {
    const int lane = lane_index();
    return {lane / 8 * 2, lane / 4 % 2 * 16 + lane % 2 * 8 + lane / 2 % 2 * 4};
  }

  /// Where a run lies, from the lane's first.
  static LW_DEVICE Coord offset(int index) { return row(index / 2 * 8 + index % 2); }

  Vector<Sum, run> held[runs];

 private:
  /// Of two lanes that differ in `bit`, the lower ends with both their firsts, and the higher with both their seconds.
  static LW_DEVICE void trade(Sum& first, Sum& second, int bit) {
    const bool is_higher = (lane_index() & bit) != 0;
    const Sum received = __shfl_xor_sync(~0U, is_higher ? first : second, bit);
    first = is_higher ? received : first;
    second = is_higher ? second : received;
  }
};

/// Writes a run, or its first `count` elements if that is fewer. It has no branches: with those in the main loop, ptxas
/// 13.0 no longer keeps the ring's state in uniform registers, and spills.
template <class Element>
LW_DEVICE void write_chunk(Element* to, const Vector<Element, 4>& run, int count, bool aligned) {
  const auto word = [&](int i) { return reinterpret_cast<const Word&>(run.element[i]); };
  const bool whole = aligned && count >= 4;
  asm volatile("{\n.reg .pred p;\nsetp.ne.b32 p, %1, 0;\n@p st.global.v4.b32 [%0], {%2, %3, %4, %5};\n}" ::"l"(to),
               "r"(int{whole}), "r"(word(0)), "r"(word(1)), "r"(word(2)), "r"(word(3)));
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    asm volatile("{\n.reg .pred p;\nsetp.ne.b32 p, %1, 0;\n@p st.global.b32 [%0], %2;\n}" ::"l"(to + i),
                 "r"(int{!whole && i < count}), "r"(word(i)));
  }
}

}  // namespace lw::gemm
