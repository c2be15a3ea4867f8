// Loads an f64 fragment from memory by wmma.load, whose layout is the compiler's and owes nothing to lanewise.
#pragma once

#include <lanewise/validators/harness/trial.cuh>

namespace lw::validators {

LW_DEVICE void load_f64_anchor(const CheckLaunch& launch) {
  const Trial trial = begin_trial(launch);
  double value = 0;
  if (static_cast<Operand>(launch.choice.branch) == Operand::a) {
    asm volatile("wmma.load.a.sync.aligned.row.m8n8k4.f64 {%0}, [%1], %2;"
                 : "=d"(value)
                 : "l"(trial.in), "n"(f64_anchor_line)
                 : "memory");
  } else {
    asm volatile("wmma.load.b.sync.aligned.col.m8n8k4.f64 {%0}, [%1], %2;"
                 : "=d"(value)
                 : "l"(trial.in), "n"(f64_anchor_line)
                 : "memory");
  }
  reinterpret_cast<double*>(trial.out)[threadIdx.x] = value;
}

}  // namespace lw::validators
