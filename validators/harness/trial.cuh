// A check kernel's view of its trial. It moves words and never a layout, so a wrong layout cannot cancel itself.
#pragma once

#include <lanewise/ptx_atoms/instruction.cuh>
#include <lanewise/validators/harness/check_launch.cuh>

namespace lw::validators {

LW_DEVICE int sm_id() {
  int id = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

/// The launch must ask for `launch_shared_bytes`.
LW_DEVICE Word* shared_image() {
  extern __shared__ Word dynamic_shared[];
  return dynamic_shared + -shared_address(dynamic_shared).value % shared_alignment / sizeof(Word);
}

struct Trial {
  int index;
  const Word* in;
  Word* out;
};

LW_DEVICE Trial begin_trial(const CheckLaunch& launch, int blocks_per_trial = 1) {
  const auto index = static_cast<int>(blockIdx.x) / blocks_per_trial;
  if (threadIdx.x == 0 && blockIdx.x % blocks_per_trial == 0) launch.sms[index] = sm_id();
  return {index, launch.inputs + 1LL * index * launch.input_words, launch.outputs + 1LL * index * launch.output_words};
}

/// By the whole block.
LW_DEVICE void copy_words(Word* to, const Word* from, int count) {
#pragma unroll 1
  for (int i = static_cast<int>(threadIdx.x); i < count; i += static_cast<int>(blockDim.x)) to[i] = from[i];
}

LW_DEVICE void poison_words(Word* to, int count) {
#pragma unroll 1
  for (int i = static_cast<int>(threadIdx.x); i < count; i += static_cast<int>(blockDim.x)) to[i] = poison_word;
}

/// The widest piece that a lane's registers divide into: wide moves keep the kernels small and quick to compile.
template <class AnyFragment>
struct ImagePiece {
  using Value = Register<AnyFragment::type>;
  static constexpr int bytes = sizeof(AnyFragment) % 16 == 0 ? 16 : sizeof(AnyFragment) % 8 == 0 ? 8 : 4;
  static constexpr int size = bytes / sizeof(Value);
  static constexpr int per_lane = AnyFragment::size / size;
  alignas(bytes) Value reg[size];
};

template <class AnyFragment>
LW_DEVICE AnyFragment read_image(const Word* image, unsigned lane = threadIdx.x) {
  using Piece = ImagePiece<AnyFragment>;
  const Piece* const pieces = reinterpret_cast<const Piece*>(image) + lane * Piece::per_lane;
  AnyFragment fragment{};
#pragma unroll
  for (int first = 0; first < AnyFragment::size; first += Piece::size) {
    const Piece piece = pieces[first / Piece::size];
#pragma unroll
    for (int i = 0; i < Piece::size; ++i) fragment.reg[first + i] = piece.reg[i];
  }
  return fragment;
}

template <class AnyFragment>
LW_DEVICE void write_image(Word* image, const AnyFragment& fragment) {
  using Piece = ImagePiece<AnyFragment>;
  Piece* const pieces = reinterpret_cast<Piece*>(image) + threadIdx.x * Piece::per_lane;
#pragma unroll
  for (int first = 0; first < AnyFragment::size; first += Piece::size) {
    Piece piece;
#pragma unroll
    for (int i = 0; i < Piece::size; ++i) piece.reg[i] = fragment.reg[first + i];
    pieces[first / Piece::size] = piece;
  }
}

}  // namespace lw::validators
