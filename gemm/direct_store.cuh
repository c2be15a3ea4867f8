// The epilogue for any type and any pipeline: each thread writes its own sums, a run of neighbours at a time.
#pragma once

#include <lanewise/gemm/finish.cuh>
#include <lanewise/gemm/kernel.cuh>

namespace lw::gemm {

template <Type Out, int Count>
LW_DEVICE bool is_aligned_for(const GlobalMatrix& d) {
  return (reinterpret_cast<DoubleWord>(d.data) | d.pitch_bytes | d.batch_bytes) % alignof(Vector<Stored<Out>, Count>) ==
         0;
}

/// Finishes the sums that start at `at`, whose column is a multiple of `Count`, and writes those inside D.
template <Type Out, Operands Roles, bool Gated = false, class Finisher, class Sum, int Count>
LW_DEVICE void write_run(const Params& params, const Finisher& finisher, const Vector<Sum, Count>& sums, int batch,
                         Coord at, bool aligned) {
  Vector<Stored<Out>, Count> run;
  const auto finished = [&](int i) { return finisher(sums.element[i], at + col(i)); };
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

 public:
  static constexpr bool ignores_outside = gemm::ignores_outside<Finisher>;

  LW_DEVICE DirectStore(const Params& params, char* /*shared*/, int /*warp*/) : params_(params) {}

  template <class Sums, class Owns = EverySum>
  LW_DEVICE void store(const Sums& sums, const Work& work, Coord mine, Owns owns = {}) {
    const Finisher finisher(params_, work.batch);
    const bool aligned = is_aligned_for<checked.out, Sums::run>(params_.d);
    const Coord first = work.origin + mine + Sums::lane_offset();
#pragma unroll
    for (int i = 0; i < Sums::size; i += Sums::run) {
      if (!owns(i)) continue;
      Vector<typename Finisher::Sum, Sums::run> run;
#pragma unroll
      for (int j = 0; j < Sums::run; ++j) run.element[j] = sums.at(i + j);
      write_run<checked.out, checked.operands, checked.gated>(params_, finisher, run, work.batch,
                                                              first + Sums::offset(i), aligned);
    }
  }

  LW_DEVICE void flush() {}
  LW_DEVICE void finish() {}

 private:
  const Params& params_;
};

}  // namespace lw::gemm
