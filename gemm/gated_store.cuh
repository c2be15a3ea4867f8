// The epilogue of a gated GEMM. The loaders put a warp's gate columns beside the matching up columns, so each thread
// holds both sums of every element that it writes.
#pragma once

#include <lanewise/gemm/finish.cuh>
#include <lanewise/gemm/kernel.cuh>
#include <lanewise/gemm/sums.cuh>

namespace lw::gemm {

/// The finisher of a store whose values are finished already.
struct Finished {
  using Sum = float;
  static constexpr bool changes_sums = false;
  static constexpr bool ignores_outside = true;
  static constexpr bool reads_matrices = false;

  LW_DEVICE Finished(const Params& /*params*/, int /*batch*/) {}
  static LW_DEVICE bool reads_plainly(Coord /*end*/) { return true; }
  LW_DEVICE float operator()(float value, Coord /*first*/, Coord /*offset*/, bool /*plainly*/ = false) const {
    return value;
  }
};

/// Hands `Gate(gate) · up` to `Store`, after `Finisher` has scaled both and added their biases.
template <Config Given, class Finisher, class Gate, class Store>
class GatedStore : public Store {
  static constexpr Config checked = legal_or_stand_in(Given);
  using Halved = StoredSums<checked>;
  static constexpr int run = Halved::size / Halved::rows;

 public:
  LW_DEVICE GatedStore(const Params& params, char* shared, int warp) : Store(params, shared, warp), params_(params) {}

  LW_DEVICE void store(const WarpSums<checked>& sums, Work work, Coord mine) {
    const Finisher finisher(params_, work.batch);
    work.origin.col /= 2;
    mine.col /= 2;
    const Coord first = work.origin + mine + Halved::lane_offset();
    Halved gated;
#pragma unroll
    for (int i = 0; i < Halved::size; ++i) {
      const int gate = i / run * 2 * run + i % run;
      const Coord at = Halved::offset(i);
      gated.set(i,
                Gate{}(argument_for<Gate>(finisher(sums.at(gate), first, at), first + at, {params_.m, params_.n / 2})) *
                    finisher(sums.at(gate + run), first + col(params_.n / 2), at));
    }
    Store::store(gated, work, mine);
  }

 private:
  const Params& params_;
};

}  // namespace lw::gemm
