// The epilogue for any type and any pipeline: each thread writes its own sums, a run of neighbours at a time.
#pragma once

#include <lanewise/gemm/backlog.cuh>
#include <lanewise/gemm/finish.cuh>
#include <lanewise/gemm/kernel.cuh>
#include <lanewise/gemm/sums.cuh>
#include <lanewise/gemm/wide_rows.cuh>

namespace lw::gemm {

template <Type Out, int Count>
LW_DEVICE bool is_aligned_for(const GlobalMatrix& d) {
  return (reinterpret_cast<DoubleWord>(d.data) | d.pitch_bytes | d.batch_bytes) % alignof(Vector<Stored<Out>, Count>) ==
         0;
}

/// The elements of D for the sums that start at `first + offset`.
template <Type Out, class Finisher, class Sum, int Count>
LW_DEVICE Vector<Stored<Out>, Count> finished_run(const Finisher& finisher, const Vector<Sum, Count>& sums, Coord first,
                                                  Coord offset, bool plainly = false) {
  Vector<Stored<Out>, Count> run;
  const auto finished = [&](int i) { return finisher(sums.element[i], first, offset + col(i), plainly); };
  // Pairs take half the conversions, and ptxas 13.0 serialises wgmma if its sums are narrowed one at a time.
  if constexpr (is_half(Out) && Count % 2 == 0) {
#pragma unroll
    for (int i = 0; i < Count; i += 2) {
      const Word pair = pack<Out>(static_cast<float>(finished(i)), static_cast<float>(finished(i + 1)));
      run.element[i] = static_cast<Stored<Out>>(pair);
      run.element[i + 1] = static_cast<Stored<Out>>(pair >> 16);
    }
  } else {
#pragma unroll
    for (int i = 0; i < Count; ++i) run.element[i] = rounded<Out>(finished(i));
  }
  return run;
}

/// Writes those that lie inside D. `at`'s column is a multiple of `Count`.
template <Operands Roles, bool Gated = false, class Element, int Count>
LW_DEVICE void write_run(const Params& params, const Vector<Element, Count>& run, int batch, Coord at, bool aligned) {
  const auto place = [&](Coord in_d) {
    char* line = static_cast<char*>(params.d.data) + batch * params.d.batch_bytes + in_d.row * params.d.pitch_bytes;
    return reinterpret_cast<Element*>(line) + in_d.col;
  };
  auto* to = place(oriented(Roles, at));
  // Read at each use: held in a variable, it makes ptxas 13.0 keep so many comparisons that wide tiles spill.
  const auto cols = [&] { return Gated ? params.n / 2 : params.n; };
  const bool whole = Roles == Operands::given && aligned && at.col + Count <= cols();
  if (whole && at.row < params.m) *reinterpret_cast<Vector<Element, Count>*>(to) = run;
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    if (!whole && at.row < params.m && at.col + i < cols())
      *(Roles == Operands::given ? to + i : place(oriented(Roles, at + col(i)))) = run.element[i];
  }
}

template <Config Given, class Finisher = Finish<Given>>
class DirectStore {
  static constexpr Config checked = legal_or_stand_in(Given);
  using Held = Backlog<checked, Finisher::changes_sums>;
  using Rows = WideRows<typename Finisher::Sum>;
  static constexpr int group = group_sums(checked);
  static_assert(!fills_lines(checked) || (group == Rows::runs * Rows::run && stored_width(checked) % Rows::cols == 0));
  static constexpr int first_held = Held::prompt * group;

 public:
  using Finishing = Finisher;
  static constexpr bool ignores_outside = gemm::ignores_outside<Finisher>;
  static constexpr bool finishes_late = Held::held > 0;

  LW_DEVICE DirectStore(const Params& params, char* /*shared*/, int warp) : params_(params), backlog_(warp) {}

  template <class Sums, class Owns = EverySum>
  LW_DEVICE void store(const Sums& sums, const Work& work, Coord mine, Owns owns = {}) {
    const Finisher finisher(params_, work.batch);
    if constexpr (fills_lines(checked)) {
#pragma unroll
      for (int i = 0; i < first_held; i += group) {
        if (owns(i))
          write_lines(finisher, Rows([&](int j) { return sums.at(i + j); }), work.batch, work.origin + mine,
                      Sums::offset(i));
      }
    } else {
      write_runs(finisher, sums, work.batch, work.origin + mine + Sums::lane_offset(), owns);
    }
    if constexpr (finishes_late) {
#pragma unroll
      for (int i = first_held; i < Sums::size; ++i) held_sums_[i - first_held] = flipped(sums.at(i));
      backlog_.hold(work.batch, work.origin + mine);
    }
  }

  LW_DEVICE void trickle() { backlog_.trickle(params_, held_sender()); }
  LW_DEVICE void flush() { backlog_.flush(held_sender()); }
  LW_DEVICE void finish() { flush(); }

 private:
  template <class Sums, class Owns>
  LW_DEVICE void write_runs(const Finisher& finisher, const Sums& sums, int batch, Coord first, Owns owns) const {
    const bool aligned = is_aligned_for<checked.out, Sums::run>(params_.d);
#pragma unroll
    for (int i = 0; i < Sums::size; i += Sums::run) {
      if (!owns(i)) continue;
      Vector<typename Finisher::Sum, Sums::run> run;
#pragma unroll
      for (int j = 0; j < Sums::run; ++j) run.element[j] = sums.at(i + j);
      write_run<checked.operands, checked.gated>(params_,
                                                 finished_run<checked.out>(finisher, run, first, Sums::offset(i)),
                                                 batch, first + Sums::offset(i), aligned);
    }
  }

  /// One group, which lies at `offset` from the warp's `origin`. Any reads go first, to wait for L2 together.
  LW_DEVICE void write_lines(const Finisher& finisher, const Rows& rows, int batch, Coord origin, Coord offset) const {
    const Coord first = origin + Rows::lane_offset();
    Vector<Stored<checked.out>, Rows::run> finished[Rows::runs];
    const auto finish_all = [&](bool plainly) {
#pragma unroll
      for (int i = 0; i < Rows::runs; ++i)
        finished[i] = finished_run<checked.out>(finisher, rows.held[i], first, offset + Rows::offset(i), plainly);
    };
    if (finisher.reads_plainly(origin + offset + Coord{strip_rows, Rows::cols})) {
      finish_all(true);
    } else {
      finish_all(false);
    }
    const bool aligned = is_aligned_for<checked.out, Rows::run>(params_.d);
    char* const d = static_cast<char*>(params_.d.data) + batch * params_.d.batch_bytes;
#pragma unroll
    for (int i = 0; i < Rows::runs; ++i) {
      const int row = first.row + offset.row + Rows::offset(i).row;
      auto* const line = reinterpret_cast<Stored<checked.out>*>(d + row * params_.d.pitch_bytes) + first.col;
      write_chunk(line + offset.col, finished[i],
                  row < params_.m ? params_.d.line_elements - first.col - offset.col : 0, aligned);
    }
  }

  /// Integers are held inverted: ptxas 13.0 confuses a plain copy with the accumulator, and spills.
  static LW_DEVICE typename Finisher::Sum flipped(typename Finisher::Sum sum) {
    if constexpr (!is_float(checked.type)) asm volatile("not.b32 %0, %0;" : "+r"(sum));
    return sum;
  }

  /// The held sums are a queue, so that every group leaves by the same code.
  LW_DEVICE auto held_sender() {
    return [this](int index) {
      if constexpr (finishes_late) {
        constexpr int across = stored_width(checked) / Rows::cols;
        const Coord origin = backlog_.origin() + Coord{index / across * wgmma_rows, index % across * Rows::cols};
        write_lines(Finisher(params_, backlog_.batch()), Rows([&](int i) { return flipped(held_sums_[i]); }),
                    backlog_.batch(), origin, {});
#pragma unroll
        for (int i = group; i < Held::held * group; ++i) held_sums_[i - group] = held_sums_[i];
      }
    };
  }

  const Params& params_;
  Held backlog_;
  typename Finisher::Sum held_sums_[Held::held * group + 1] = {};
};

}  // namespace lw::gemm
