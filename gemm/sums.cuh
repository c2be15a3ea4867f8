// A warp's accumulators, and their narrowing into strips of D.
#pragma once

#include <lanewise/fragments/elements.cuh>
#include <lanewise/gemm/config/memory.cuh>
#include <lanewise/ptx_atoms/convert.cuh>

namespace lw::gemm {

/// A grid of one multiply's accumulators. A warp holds 16 rows of each, whether the multiply is its own or its
/// warpgroup's, so epilogues see the sums of either as a sequence of 16-row strips.
template <Config C, int Width = C.tile.warp.n>
struct WarpSums {
  static constexpr Form form = [] {
    Config narrowed = C;
    narrowed.tile.warp.n = Width;
    return multiply_form(narrowed);
  }();
  static constexpr int rows = C.tile.warp.m / form.shape.m;
  static constexpr int cols = Width / form.shape.n;
  static constexpr int strip_cols = strip_tile(C).cols;
  static constexpr int strips_across = Width / strip_cols;
  static constexpr int strips = rows * strips_across;

  using Accumulator = FragmentOf<form, Operand::d>;
  using Strip = Fragment<strip_tile(C).type, strip_geometry(C)>;

  /// A lane's sums. From each multiple of `run`, that many are neighbours in a row.
  static constexpr int size = rows * cols * Accumulator::size;
  static constexpr int run = 2;

  Accumulator part[rows][cols];

  /// Indices must be known at compile time, as in an unrolled loop.
  LW_DEVICE auto at(int index) const {
    const int which = index / Accumulator::size;
    return part[which / cols][which % cols].reg[index % Accumulator::size];
  }

  LW_DEVICE void add(int index, Register<form.d> more) {
    const int which = index / Accumulator::size;
    part[which / cols][which % cols].reg[index % Accumulator::size] += more;
  }

  LW_DEVICE void set(int index, Register<form.d> sum) {
    const int which = index / Accumulator::size;
    part[which / cols][which % cols].reg[index % Accumulator::size] = sum;
  }

  /// Where a sum lies, from the lane's first.
  static LW_DEVICE Coord offset(int index) {
    constexpr Layout layout = layout_of(Accumulator::geometry);
    constexpr Shape shape = form.shape;
    const int which = index / Accumulator::size;
    return Coord{which / cols * shape.m, which % cols * shape.n} + layout.reg(index % Accumulator::size);
  }

  /// Where the lane's first sum lies, from the warp's.
  static LW_DEVICE Coord lane_offset() {
    constexpr Layout layout = layout_of(Accumulator::geometry);
    return layout.lane(lane_index());
  }

  static LW_DEVICE void add(Accumulator& total, const Accumulator& more) {
#pragma unroll
    for (int r = 0; r < Accumulator::size; ++r) total.reg[r] += more.reg[r];
  }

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

  /// One strip, finished and rounded. `origin` is the warp's first element in D.
  template <class Finisher>
  LW_DEVICE Strip narrow(int strip, const Finisher& finisher, Coord origin) const {
    return narrow(strip, finisher, origin, [&](int index) { return at(index); });
  }

  /// The same, for sums that are kept elsewhere. `sum_at` takes the index that `at` would.
  template <class Finisher, class SumAt>
  static LW_DEVICE Strip narrow(int strip, const Finisher& finisher, Coord origin, SumAt&& sum_at) {
    static_assert(pairs_make_a_strip(), "Neighbouring accumulator registers are not the slots of a strip's register.");
    const Coord mine = origin + lane_offset();
    const auto narrow_all = [&](bool plainly) {
      const auto finished = [&](int index) {
        return static_cast<float>(finisher(sum_at(index), mine, offset(index), plainly));
      };
      Strip narrowed;
#pragma unroll
      for (int r = 0; r < Strip::size; ++r) {
        const int first = 2 * (strip * Strip::size + r);
        narrowed.reg[r] = pack<Strip::type>(finished(first), finished(first + 1));
      }
      return narrowed;
    };
    if constexpr (Finisher::reads_matrices) {
      if (finisher.reads_plainly(origin + strip_offset(strip) + Coord{strip_rows, strip_cols})) return narrow_all(true);
    }
    return narrow_all(false);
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

/// What a store takes: the sums, or what gating has made of them.
template <Config C>
using StoredSums = WarpSums<C, stored_width(C)>;

}  // namespace lw::gemm
