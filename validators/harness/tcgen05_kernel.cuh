// The check kernel of every tcgen05 form. It moves raw images, through `.32x32b`, and knows no other layout.
#pragma once

#include <lanewise/fragments/descriptor.cuh>
#include <lanewise/ptx_atoms/bulk_copy.cuh>
#include <lanewise/ptx_atoms/roles.cuh>
#include <lanewise/ptx_atoms/tcgen05/memory.cuh>
#include <lanewise/ptx_atoms/tcgen05/mma.cuh>
#include <lanewise/validators/harness/tcgen05_order.cuh>
#include <lanewise/validators/harness/trial.cuh>

namespace lw::validators {

/// One trial's images, in tensor memory and shared memory. All 128 threads of each block make one and finish it.
template <int Group>
class TensorTrial {
 public:
  LW_DEVICE explicit TensorTrial(const Word* trial)
      : order(*reinterpret_cast<const TensorOrder*>(trial)), rank_(Group == 2 ? cluster_rank() : 0) {
    // The barrier and the allocation's address come before the image.
    Word* const shared = shared_image();
    Word* const image = shared + shared_alignment / sizeof(Word);
    barrier_ = {shared_address(shared)};
    shared_start_ = descriptor_field(shared_address(image).value);
    const Word* const in = trial + tensor_order_words + rank_ * order.block_input_words();
    registers = in + order.tensor_words() + order.shared_words;
    copy_words(image, in + order.tensor_words(), order.shared_words);
    fence_async_proxy();
    if (threadIdx.x == 0) barrier_.init(1);
    synchronise();
    if (threadIdx.x < warp_lanes) {
      Wrapper<tcgen05::Op::alloc>::template run<tcgen05::memory_columns>(shared_address(shared + 2));
      Wrapper<tcgen05::Op::relinquish>::run();
    }
    synchronise();
    base_ = {shared[2]};
#pragma unroll 1
    for (int column = 0; column < order.columns; column += tensor_image_step) {
      const Piece piece = *reinterpret_cast<const Piece*>(in + threadIdx.x * order.columns + column);
      Mover<tcgen05::Op::st>::run(own_lanes({}).at(0, column), piece.words);
    }
    tcgen05::wait_for_stores();
    synchronise();
  }

  LW_DEVICE void finish(Word* output) const {
    Word* const out = output + rank_ * order.block_output_words();
    synchronise();
#pragma unroll 1
    for (int column = 0; column < order.columns; column += tensor_image_step) {
      Piece piece;
      Mover<tcgen05::Op::ld>::run(piece.words, own_lanes({}).at(0, column));
      tcgen05::wait_for_loads();
      *reinterpret_cast<Piece*>(out + threadIdx.x * order.columns + column) = piece;
    }
    synchronise();
    if (threadIdx.x < warp_lanes) Wrapper<tcgen05::Op::dealloc>::template run<tcgen05::memory_columns>(base_);
  }

  [[nodiscard]] LW_DEVICE bool is_in_first_block() const { return rank_ == 0; }
  [[nodiscard]] LW_DEVICE tcgen05::TensorAddress at(tcgen05::TensorAddress offset) const {
    return {base_.value + offset.value};
  }
  [[nodiscard]] LW_DEVICE tcgen05::TensorAddress own_lanes(tcgen05::TensorAddress offset) const {
    return at(offset).at(static_cast<int>(threadIdx.x) / warp_lanes * warp_lanes, 0);
  }
  [[nodiscard]] LW_DEVICE DoubleWord placed(DoubleWord descriptor) const { return descriptor + shared_start_; }

  template <tcgen05::Form F, TensorBranch Branch>
  LW_DEVICE void multiply(Word descriptor, bool accumulate) const {
    using Mma = tcgen05::Instruction<F>;
    const tcgen05::Extras extras{at(order.metadata), at(order.scale_a), at(order.scale_b)};
    const DoubleWord b = placed(order.descriptor_b);
    if constexpr (Branch == TensorBranch::shared_a) {
      Mma::run_described(at(order.d), placed(order.descriptor_a), b, descriptor, accumulate, extras);
    } else if constexpr (Branch == TensorBranch::tensor_a || F.block_scale || F.weight_stationary) {
      Mma::run_described(at(order.d), at(order.a), b, descriptor, accumulate, extras);
    } else {
      tcgen05::KeptLanes kept;
      memcpy(&kept, order.kept_lanes, sizeof kept);
      Mma::run_described(at(order.d), at(order.a), b, descriptor, accumulate, extras, kept);
    }
  }

  template <bool Multicast = false>
  LW_DEVICE void commit() const {
    using Commit =
        tcgen05::Instruction<tcgen05::Form{.op = tcgen05::Op::commit, .cta_group = Group, .multicast = Multicast}>;
    if constexpr (Multicast) {
      Commit::run(barrier_, (1 << Group) - 1);
    } else {
      Commit::run(barrier_);
    }
  }

  /// It traps after a few seconds.
  LW_DEVICE void wait(Word parity = 0) const {
    constexpr long long most_cycles = 8'000'000'000;
    const long long start = clock64();
    while (!barrier_.try_wait(parity)) {
      if (clock64() - start > most_cycles) __trap();
    }
  }

  const TensorOrder order;
  const Word* registers = nullptr;

 private:
  struct alignas(16) Piece {
    Word words[tensor_image_step];
  };
  template <tcgen05::Op Which>
  using Wrapper = tcgen05::Instruction<tcgen05::Form{.op = Which, .cta_group = Group}>;
  template <tcgen05::Op Which>
  using Mover =
      tcgen05::Instruction<tcgen05::Form{.op = Which, .patch = tcgen05::Patch::p32x32b, .count = tensor_image_step}>;

  static LW_DEVICE void synchronise() {
    tcgen05::fence_before_sync();
    if constexpr (Group == 2) {
      cluster_sync();
    } else {
      __syncthreads();
    }
    tcgen05::fence_after_sync();
  }

  int rank_;
  Barrier barrier_{};
  Word shared_start_ = 0;
  tcgen05::TensorAddress base_{};
};

LW_HD constexpr tcgen05::Form filling(tcgen05::Form form) {
  form.reuse = tcgen05::Reuse::fill;
  return form;
}

template <tcgen05::Form F, TensorBranch Branch, int Group>
LW_DEVICE void issue_multiplies(const TensorTrial<Group>& trial) {
  const TensorOrder& order = trial.order;
  const bool accumulate = order.accumulate != 0;
  if constexpr (needs_fill(F)) {
    trial.template multiply<filling(F), Branch>(order.descriptor, accumulate);
  } else if constexpr (Branch == TensorBranch::shared_a) {
    constexpr Word negation = tcgen05::Fields{}.negate_a.put(1);
#pragma unroll 1
    for (int i = 0; i < 2 * order.pairs; ++i)
      trial.template multiply<F, Branch>(order.descriptor ^ (i % 2 * negation), true);
  }
  trial.template multiply<F, Branch>(order.descriptor, accumulate || needs_fill(F));
}

template <tcgen05::Form F>
LW_DEVICE void check_register_move(const TensorTrial<1>& trial, Word* out) {
  using Move = tcgen05::Instruction<F>;
  constexpr bool reduces = F.reduction != tcgen05::Reduction::none;
  const tcgen05::TensorAddress address = trial.own_lanes(trial.order.d);
  Word values[Move::size];
  if constexpr (F.op == tcgen05::Op::st) {
#pragma unroll
    for (int i = 0; i < Move::size; ++i) values[i] = trial.registers[threadIdx.x * Move::size + i];
    Move::run(address, values);
    tcgen05::wait_for_stores();
  } else {
    Word* const mine = out + trial.order.tensor_words() + threadIdx.x * (Move::size + int{reduces});
    if constexpr (reduces) {
      mine[Move::size] = Move::run(values, address);
    } else {
      Move::run(values, address);
    }
    tcgen05::wait_for_loads();
#pragma unroll
    for (int i = 0; i < Move::size; ++i) mine[i] = values[i];
  }
}

template <tcgen05::Form F>
LW_DEVICE void check_tcgen05(const CheckLaunch& launch) {
  constexpr int group = tensor_trial_blocks(F);
  const Trial images = begin_trial(launch, group);
  const TensorTrial<group> trial(images.in);
  const TensorOrder& order = trial.order;
  if constexpr (moves_registers(F)) {
    check_register_move<F>(trial, images.out);
  } else if (warp_index() == 0) {
    if (trial.is_in_first_block() && elect_one()) {
      if constexpr (F.op == tcgen05::Op::mma) {
        if (order.branch == TensorBranch::shared_a) issue_multiplies<F, TensorBranch::shared_a>(trial);
        if (order.branch == TensorBranch::tensor_a) issue_multiplies<F, TensorBranch::tensor_a>(trial);
        if (order.branch == TensorBranch::kept_lanes) issue_multiplies<F, TensorBranch::kept_lanes>(trial);
      } else if constexpr (F.op == tcgen05::Op::shift) {
        tcgen05::Instruction<F>::run(trial.at(order.d));
      } else {
        constexpr tcgen05::Form copy = F.op == tcgen05::Op::cp ? F : plain_tensor_copy(group);
        tcgen05::Instruction<copy>::run(trial.at(order.d), trial.placed(order.descriptor_b));
      }
      trial.template commit<F.multicast>();
    }
    if (F.multicast || trial.is_in_first_block()) trial.wait();
    __syncwarp();
  }
  trial.finish(images.out);
}

}  // namespace lw::validators
