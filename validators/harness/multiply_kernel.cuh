// The check kernel of every mma and wgmma form.
#pragma once

#include <lanewise/fragments/descriptor.cuh>
#include <lanewise/ptx_atoms/bulk_copy.cuh>
#include <lanewise/ptx_atoms/mma.cuh>
#include <lanewise/ptx_atoms/wgmma.cuh>
#include <lanewise/validators/harness/trial.cuh>

namespace lw::validators {

template <Form F, Operand Which>
LW_DEVICE FragmentOf<F, Which> read_operand(const Word* trial) {
  constexpr int offset = image_offset(F, static_cast<int>(Which));
  return read_image<FragmentOf<F, Which>>(trial + offset, threadIdx.x % lanes(F));
}

/// Copies a wgmma trial's shared-memory image, and moves `choice`'s descriptors to where it now lies.
template <Form F>
LW_DEVICE Choice stage_shared(const Word* trial, int input_words, Choice choice) {
  constexpr int offset = image_offset(F, operand_count);
  Word* const image = shared_image();
  copy_words(image, trial + offset, input_words - offset);
  fence_async_proxy();
  __syncthreads();
  const Word start = descriptor_field(shared_address(image).value);
  choice.descriptor_a += start;
  choice.descriptor_b += start;
  return choice;
}

/// One lane's inputs to a multiply, but for C.
template <Form F>
struct Multiplicands {
  using Op = Instruction<F>;
  typename Op::A a;
  typename Op::B b;
  typename Op::Metadata metadata;
  typename Op::ScaleA scale_a;
  typename Op::ScaleB scale_b;

  LW_DEVICE explicit Multiplicands(const Word* trial)
      : a(read_operand<F, Operand::a>(trial)),
        b(read_operand<F, Operand::b>(trial)),
        metadata(read_operand<F, Operand::metadata>(trial)),
        scale_a(read_operand<F, Operand::scale_a>(trial)),
        scale_b(read_operand<F, Operand::scale_b>(trial)) {}

  template <Branch How>
  LW_DEVICE void mma(typename Op::D& d, const typename Op::C& c) const {
    Op::template run<How.immediates>(d, a, b, c, {metadata, scale_a, scale_b});
  }

  /// Issues the wgmma `Times` times over, and waits for the result.
  template <Branch How, int Times = 1>
  LW_DEVICE void wgmma(typename Op::D& d, const Choice& choice) const {
    const SharedOperand<F.b, How.b_major> shared_b{choice.descriptor_b};
    const auto issue = [&](const auto& any_a) {
      if constexpr (is_sparse(F)) {
        Op::template run<How.immediates>(d, any_a, shared_b, metadata, choice.value != 0);
      } else {
        Op::template run<How.immediates>(d, any_a, shared_b, choice.value != 0);
      }
    };
    wgmma_fence();
#pragma unroll
    for (int i = 0; i < Times; ++i) {
      if constexpr (How.a_in_shared) {
        issue(SharedOperand<F.a, How.a_major>{choice.descriptor_a});
      } else {
        issue(a);
      }
    }
    wgmma_commit();
    wgmma_wait();
  }
};

template <Form F, Branch... Branches>
LW_DEVICE void check_multiply(const CheckLaunch& launch) {
  const Trial trial = begin_trial(launch);
  int branch = 0;
  if constexpr (F.family == Family::mma) {
    const Multiplicands<F> inputs(trial.in);
    const auto c = read_operand<F, Operand::c>(trial.in);
    FragmentOf<F, Operand::d> d{};
    ((branch++ == launch.choice.branch ? inputs.template mma<Branches>(d, c) : void()), ...);
    write_image(trial.out, d);
  } else {
    const Choice choice = stage_shared<F>(trial.in, launch.input_words, launch.choice);
    Multiplicands<F> inputs(trial.in);
    auto d = read_operand<F, Operand::c>(trial.in);
    pin(inputs.a);
    pin(d);
    ((branch++ == choice.branch ? inputs.template wgmma<Branches>(d, choice) : void()), ...);
    pin(d);
    write_image(trial.out, d);
  }
}

}  // namespace lw::validators
