// One instance of a form, with no index arithmetic around it, so that its SASS shows what ptxas makes of the form.
// These kernels are read and never run.
#pragma once

#include <lanewise/microbench/multiply_kernels.cuh>
#include <lanewise/ptx_atoms/atoms.cuh>

namespace lw::microbench {

/// An address that takes no arithmetic, yet differs between lanes: ptxas drops the shuffles of uniform values.
LW_DEVICE Word* lone_address() {
  Word* address = nullptr;
  asm("mov.b64 %0, {%1, %2};" : "=l"(address) : "r"(threadIdx.x), "r"(threadIdx.y));
  return address;
}

template <class Value>
LW_DEVICE Value lone_input(int index) {
  return *reinterpret_cast<const Value*>(lone_address() + 256 * index);
}

template <class Value>
LW_DEVICE void lone_output(const Value& value) {
  *reinterpret_cast<Value*>(lone_address()) = value;
}

template <Form F>
LW_DEVICE void lone_multiply(const ProbeLaunch& launch) {
  using Op = Instruction<F>;
  const auto metadata = lone_input<typename Op::Metadata>(0);
  if constexpr (F.family == Family::mma) {
    typename Op::D d;
    Op::run(d, lone_input<typename Op::A>(1), lone_input<typename Op::B>(2), lone_input<typename Op::C>(3),
            {metadata, lone_input<typename Op::ScaleA>(4), lone_input<typename Op::ScaleB>(5)});
    lone_output(d);
  } else {
    typename Op::D d{};
    pin(d);
    wgmma_fence();
    issue_wgmma<F>(d, SharedOperand<F.a, Major::k>{launch.choice.descriptor_a},
                   SharedOperand<F.b, Major::k>{launch.choice.descriptor_b}, metadata);
    wgmma_commit();
    wgmma_wait();
    pin(d);
    lone_output(d.reg[0]);
  }
}

template <Form F>
LW_DEVICE void lone_copy(const ProbeLaunch& launch, SharedAddress at) {
  using Op = Instruction<F>;
  const Delivery delivery{Barrier{at}, 3};
  const auto run = [&](const auto&... policy) {
    if constexpr (F.family == Family::cp_async) {
      Op::template run<4>(at, launch.in, policy...);
    } else if constexpr (F.direction == Direction::load && F.tensor_rank == 0) {
      Op::run(at, launch.in, 16, delivery, policy...);
    } else if constexpr (F.direction == Direction::load) {
      Op::run(at, launch.maps[0], BoxOrigin{}, delivery, policy...);
    } else if constexpr (F.tensor_rank == 0) {
      Op::run(launch.out, at, 16, policy...);
    } else {
      Op::run(launch.maps[0], BoxOrigin{}, at, policy...);
    }
  };
  if constexpr (F.cache_hint) {
    run(CachePolicy{launch.choice.descriptor_a});
  } else {
    run();
  }
}

template <Form F>
LW_DEVICE void lone(const ProbeLaunch& launch) {
  using Op = Instruction<F>;
  [[maybe_unused]] const auto at = lone_input<SharedAddress>(0);
  if constexpr (is_multiply(F)) {
    lone_multiply<F>(launch);
  } else if constexpr (F.family == Family::stmatrix) {
    Op::run(at, lone_input<typename Op::D>(1));
  } else if constexpr (is_matrix_move(F)) {
    typename Op::D d;
    if constexpr (F.family == Family::ldmatrix) Op::run(d, at);
    if constexpr (F.family == Family::movmatrix) Op::run(d, lone_input<typename Op::A>(1));
    lone_output(d);
  } else if constexpr (F.family == Family::mbarrier) {
    lone_output(Op::run(at, launch.zero));
  } else {
    lone_copy<F>(launch, at);
  }
}

}  // namespace lw::microbench
