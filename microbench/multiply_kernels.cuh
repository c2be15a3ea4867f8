// The timed loops of every mma and wgmma form. Inputs are laid out as the validators' trials are.
#pragma once

#include <lanewise/microbench/stopwatch.cuh>
#include <lanewise/validators/harness/multiply_kernel.cuh>

namespace lw::microbench {

/// Leaves the value as it is when `zero` is 0, but only once `zero` is known.
template <class AnyFragment>
LW_DEVICE void tie_to(AnyFragment& fragment, Word zero) {
  Word words[sizeof fragment / sizeof(Word)];
  memcpy(words, &fragment, sizeof fragment);
#pragma unroll
  for (Word& word : words) word ^= zero;
  memcpy(&fragment, words, sizeof fragment);
}

template <class AnyFragment>
LW_DEVICE Word last_word(const AnyFragment& fragment) {
  Word words[sizeof fragment / sizeof(Word)];
  memcpy(words, &fragment, sizeof fragment);
  return words[sizeof fragment / sizeof(Word) - 1];
}

/// `Chains` independent accumulators, each `Depth` multiplies deep in an iteration. An emulated form has work that
/// does not pass through the accumulator, which ptxas would hoist; `Tied` makes every input depend on the last result.
template <Form F, int Chains, int Depth, bool Tied>
LW_DEVICE void time_mma(const ProbeLaunch& launch) {
  const validators::Multiplicands<F> inputs(launch.in);
  const auto c = validators::read_operand<F, Operand::c>(launch.in);
  FragmentOf<F, Operand::d> d[Chains];
#pragma unroll
  for (int chain = 0; chain < Chains; ++chain) {
    if constexpr (F.c == F.d) {
      d[chain] = validators::read_operand<F, Operand::c>(launch.in + chain * launch.zero);
    } else {
      d[chain] = validators::read_image<FragmentOf<F, Operand::d>>(launch.in + chain * launch.zero, 0);
    }
  }
  Stopwatch watch(Tied ? launch.stagger : 0);
#pragma unroll 1
  for (int left = launch.iterations; left > 0; --left) {
#pragma unroll
    for (int i = 0; i < Depth * Chains; ++i) {
      auto& sum = d[i % Chains];
      auto operands = inputs;
      const Word zero = last_word(sum) & launch.zero;
      if constexpr (Tied) {
        tie_to(operands.a, zero);
        tie_to(operands.b, zero);
        tie_to(operands.metadata, zero);
      }
      if constexpr (F.c == F.d) {
        operands.template mma<validators::Branch{}>(sum, sum);
      } else {
        auto addend = c;
        tie_to(addend, zero);
        operands.template mma<validators::Branch{}>(sum, addend);
      }
    }
  }
  watch.stop(launch);
#pragma unroll
  for (int chain = 0; chain < Chains; ++chain) write_part(launch, chain, d[chain]);
}

template <Form F, class D, class A, class B, class Metadata>
LW_DEVICE void issue_wgmma(D& d, const A& a, const B& b, const Metadata& metadata) {
  if constexpr (is_sparse(F)) {
    Instruction<F>::run(d, a, b, metadata);
  } else {
    Instruction<F>::run(d, a, b);
  }
}

/// Each iteration commits `Depth` multiplies of each chain, then waits until `Pending` groups are unfinished.
template <Form F, bool SharedA, int Chains, int Depth, int Pending>
LW_DEVICE void time_wgmma(const ProbeLaunch& launch) {
  const validators::Choice choice = validators::stage_shared<F>(launch.in, launch.input_words, launch.choice);
  validators::Multiplicands<F> inputs(launch.in);
  const SharedOperand<F.b, Major::k> b{choice.descriptor_b};
  FragmentOf<F, Operand::d> d[Chains];
#pragma unroll
  for (int chain = 0; chain < Chains; ++chain) {
    d[chain] = validators::read_operand<F, Operand::c>(launch.in + chain * launch.zero);
    pin(d[chain]);
  }
  if constexpr (!SharedA) pin(inputs.a);
  Stopwatch watch;
  int left = launch.iterations;
#pragma unroll 1
  do {
    wgmma_fence();
#pragma unroll
    for (int i = 0; i < Depth * Chains; ++i) {
      if constexpr (SharedA) {
        issue_wgmma<F>(d[i % Chains], SharedOperand<F.a, Major::k>{choice.descriptor_a}, b, inputs.metadata);
      } else {
        issue_wgmma<F>(d[i % Chains], inputs.a, b, inputs.metadata);
      }
    }
    wgmma_commit();
    wgmma_wait<Pending>();
  } while (--left > 0);
  wgmma_wait();
  watch.stop(launch);
#pragma unroll
  for (int chain = 0; chain < Chains; ++chain) {
    pin(d[chain]);
    write_part(launch, chain, d[chain]);
  }
}

}  // namespace lw::microbench
