// What the host tells a tcgen05 kernel. A trial is a `TensorOrder` and then, for each block, a raw image of tensor
// memory as [lane][column], one of shared memory, and one of registers as [thread][register]. Its output is, for each
// block, the images of tensor memory and of registers afterwards.
#pragma once

#include <lanewise/ptx_atoms/tcgen05/form.cuh>
#include <lanewise/validators/harness/check_launch.cuh>

namespace lw::validators {

enum class TensorBranch : int { shared_a, tensor_a, kept_lanes };

/// Addresses count from the start of their image.
struct alignas(16) TensorOrder {
  int columns = 0;  ///< A multiple of `tensor_image_step`.
  int shared_words = 0;
  int register_words = 0;
  TensorBranch branch = TensorBranch::shared_a;
  tcgen05::TensorAddress d{};  ///< Also what an ld, st, cp or shift reaches.
  tcgen05::TensorAddress a{};
  tcgen05::TensorAddress metadata{};
  tcgen05::TensorAddress scale_a{};
  tcgen05::TensorAddress scale_b{};
  Word descriptor = 0;
  int accumulate = 1;
  int pairs = 0;  ///< So many multiplies that add, each followed by one that subtracts, go first.
  DoubleWord descriptor_a = 0;
  DoubleWord descriptor_b = 0;  ///< Also the source of a cp.
  Word kept_lanes[8] = {};

  [[nodiscard]] LW_HD constexpr int tensor_words() const { return tcgen05::memory_lanes * columns; }
  [[nodiscard]] LW_HD constexpr int block_input_words() const { return tensor_words() + shared_words + register_words; }
  [[nodiscard]] LW_HD constexpr int block_output_words() const { return tensor_words() + register_words; }
};

inline constexpr int tensor_order_words = sizeof(TensorOrder) / sizeof(Word);
inline constexpr int tensor_image_step = 8;
/// Over half of an SM's, so that no block ever waits for another's tensor memory.
inline constexpr int tensor_trial_shared_bytes = 120 * 1024;

LW_HD constexpr int tensor_trial_blocks(const tcgen05::Form& form) { return form.cta_group == 2 ? 2 : 1; }

/// The collector's `use` and `lastuse` need a `fill` before them, so their trials multiply twice.
LW_HD constexpr bool needs_fill(const tcgen05::Form& form) {
  return is_one_of(form.reuse, tcgen05::Reuse::use, tcgen05::Reuse::lastuse);
}

/// What the trials of the instructions that move no data copy, so that there is something to allocate and wait for.
LW_HD constexpr tcgen05::Form plain_tensor_copy(int cta_group) {
  return {.op = tcgen05::Op::cp, .cta_group = cta_group, .patch = tcgen05::Patch::p128x256b};
}

}  // namespace lw::validators
