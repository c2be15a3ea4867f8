// The check kernel of ldmatrix, stmatrix and movmatrix.
#pragma once

#include <lanewise/ptx_atoms/matrix_moves.cuh>
#include <lanewise/validators/trial.cuh>

namespace lw::validators {

template <Form F>
LW_DEVICE void check_matrix_move(const CheckLaunch& launch) {
  using Op = Instruction<F>;
  constexpr int shared_words = matrix_move_shared_bytes / sizeof(Word);
  const Trial trial = begin_trial(launch);
  Word* const shared = shared_image();
  const SharedAddress row = shared_address(shared) + static_cast<int>(trial.in[threadIdx.x]);
  const Word* const data = trial.in + warp_lanes;
  if constexpr (F.family == Family::stmatrix) {
    poison_words(shared, shared_words);
    __syncthreads();
    Op::run(row, read_image<typename Op::D>(data));
    __syncthreads();
    copy_words(trial.out, shared, shared_words);
  } else {
    typename Op::D d;
    if constexpr (F.family == Family::ldmatrix) {
      copy_words(shared, data, shared_words);
      __syncthreads();
      Op::run(d, row);
    } else {
      Op::run(d, read_image<typename Op::A>(data));
    }
    write_image(trial.out, d);
  }
}

}  // namespace lw::validators
