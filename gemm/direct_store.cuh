// The epilogue for any type and any pipeline: each thread writes its own sums, a run of neighbours at a time.
#pragma once

#include <lanewise/gemm/backlog.cuh>
#include <lanewise/gemm/finish.cuh>
#include <lanewise/gemm/kernel.cuh>
#include <lanewise/gemm/sums.cuh>

namespace lw::gemm {

template <Type Out, int Count>
LW_DEVICE bool is_aligned_for(const GlobalMatrix& d) {
  return (reinterpret_cast<DoubleWord>(d.data) | d.pitch_bytes | d.batch_bytes) % alignof(Vector<Stored<Out>, Count>) ==
         0;
}

/// Finishes the sums that start at `first + offset`, whose column is a multiple of `Count`, and writes those inside D.
template <Type Out, Operands Roles, bool Gated = false, class Finisher, class Sum, int Count>
LW_DEVICE void write_run(const Params& params, const Finisher& finisher, const Vector<Sum, Count>& sums, int batch,
                         Coord first, Coord offset, bool aligned) {
  const Coord at = first + offset;
  Vector<Stored<Out>, Count> run;
  const auto finished = [&](int i) { return finisher(sums.element[i], first, offset + col(i)); };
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
  const auto place = [&](Coord in_d) {
    char* line = static_cast<char*>(params.d.data) + batch * params.d.batch_bytes + in_d.row * params.d.pitch_bytes;
    return reinterpret_cast<Stored<Out>*>(line) + in_d.col;
  };
  auto* to = place(oriented(Roles, at));
  // Read at each use: held in a variable, it makes ptxas 13.0 keep so many comparisons that wide tiles spill.
  const auto cols = [&] { return Gated ? params.n / 2 : params.n; };
  const bool whole = Roles == Operands::given && aligned && at.col + Count <= cols();
  if (whole && at.row < params.m) *reinterpret_cast<decltype(run)*>(to) = run;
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
  static constexpr int group = group_sums(checked);
  static constexpr int first_held = Held::prompt * group;

 public:
  using Finishing = Finisher;
  static constexpr bool ignores_outside = gemm::ignores_outside<Finisher>;
  static constexpr bool finishes_late = Held::held > 0;

  LW_DEVICE DirectStore(const Params& params, char* /*shared*/, int warp) : params_(params), backlog_(warp) {}

  template <class Sums, class Owns = EverySum>
  LW_DEVICE void store(const Sums& sums, const Work& work, Coord mine, Owns owns = {}) {
    write<Sums>(
        0, finishes_late ? first_held : Sums::size, work.batch, work.origin + mine,
        [&](int index) { return sums.at(index); }, owns);
    if constexpr (finishes_late) {
#pragma unroll
      for (int i = first_held; i < Sums::size; ++i) held_sums_[i - first_held] = sums.at(i);
      backlog_.hold(work.batch, work.origin + mine);
    }
  }

  LW_DEVICE void trickle() { backlog_.trickle(params_, held_sender()); }
  LW_DEVICE void flush() { backlog_.flush(held_sender()); }
  LW_DEVICE void finish() { flush(); }

 private:
  /// The sums from `first` up to `end`, which must be known at compile time.
  template <class Sums, class SumAt, class Owns = EverySum>
  LW_DEVICE void write(int first, int end, int batch, Coord origin, SumAt&& sum_at, Owns owns = {}) const {
    const Finisher finisher(params_, batch);
    const bool aligned = is_aligned_for<checked.out, Sums::run>(params_.d);
    const Coord mine = origin + Sums::lane_offset();
#pragma unroll
    for (int i = first; i < end; i += Sums::run) {
      if (i >= Sums::size || !owns(i)) continue;
      Vector<typename Finisher::Sum, Sums::run> run;
#pragma unroll
      for (int j = 0; j < Sums::run; ++j) run.element[j] = sum_at(i + j);
      write_run<checked.out, checked.operands, checked.gated>(params_, finisher, run, batch, mine, Sums::offset(i),
                                                              aligned);
    }
  }

  LW_DEVICE auto held_sender() const {
    return [this](int index) {
      if constexpr (finishes_late) {
        write<StoredSums<checked>>(index * group, (index + 1) * group, backlog_.batch(), backlog_.origin(),
                                   [&](int i) { return held_sums_[i - first_held]; });
      }
    };
  }

  const Params& params_;
  Held backlog_;
  typename Finisher::Sum held_sums_[Held::held * group + 1] = {};
};

}  // namespace lw::gemm
