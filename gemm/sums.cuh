// A warp's accumulators, and their narrowing into strips of D.
#pragma once

#include <lanewise/fragments/elements.cuh>
#include <lanewise/gemm/config.cuh>
#include <lanewise/ptx_atoms/convert.cuh>

namespace lw::gemm {

/// A grid of one multiply's accumulators. A warp holds 16 rows of each, whether the multiply is its own or its
/// warpgroup's, so epilogues see the sums of either as a sequence of 16-row strips.
template <Config C>
struct WarpSums {
  static constexpr Form form = multiply_form(C);
  static constexpr int rows = C.tile.warp.m / form.shape.m;
  static constexpr int cols = C.tile.warp.n / form.shape.n;
  static constexpr int strip_cols = strip_tile(C).cols;
  static constexpr int strips_across = C.tile.warp.n / strip_cols;
  static constexpr int strips = rows * strips_across;

  using Accumulator = FragmentOf<form, Operand::d>;
  using Strip = Fragment<C.type, strip_geometry(C)>;

  Accumulator part[rows][cols];

  /// Where `warp`'s rows start within a multiply's.
  static LW_DEVICE Coord warp_offset(int warp) {
    constexpr Layout layout = layout_of(Accumulator::geometry);
    return layout.lane(warp * warp_lanes % layout.lane.size);
  }

  /// Where a strip starts, from the warp's first element.
  static LW_DEVICE Coord strip_offset(int strip) {
    constexpr int part_rows = form.shape.m;
    return {strip / strips_across * part_rows, strip % strips_across * strip_cols};
  }

  /// `strip` must be known at compile time, as in an unrolled loop.
  LW_DEVICE Strip narrow(int strip) const {
    static_assert(pairs_make_a_strip(), "Neighbouring accumulator registers are not the slots of a strip's register.");
    constexpr int size = Accumulator::size;
    Strip narrowed;
#pragma unroll
    for (int r = 0; r < Strip::size; ++r) {
      const int first = 2 * (strip % strips_across * Strip::size + r);
      const Accumulator& source = part[strip / strips_across][first / size];
      narrowed.reg[r] = pack<Strip::type>(source.reg[first % size], source.reg[first % size + 1]);
    }
    return narrowed;
  }

 private:
  LW_HD static constexpr bool pairs_make_a_strip() {
    const Layout wide = layout_of(Accumulator::geometry);
    const Layout narrow = layout_of(Strip::geometry);
    for (int i = 0; i < 2 * Strip::size; ++i) {
      const Coord held = col(i / Accumulator::size * form.shape.n) + wide(i % warp_lanes, i % Accumulator::size, 0);
      if (held != narrow(i % warp_lanes, i / 2, i % 2)) return false;
    }
    return true;
  }
};

}  // namespace lw::gemm
