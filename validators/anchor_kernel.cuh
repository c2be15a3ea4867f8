// Loads an f64 fragment from memory by wmma.load, whose layout is the compiler's and owes nothing to lanewise.
#pragma once

#include <lanewise/validators/trial.cuh>

namespace lw::validators {

/// The trial holds 8 lines of 4 values along k: rows of A on branch 0, and columns of B on branch 1.
LW_DEVICE void load_f64_anchor(const CheckLaunch& launch) {
  const Trial trial = begin_trial(launch);
  double value = 0;
  if (launch.choice.branch == 0) {
    asm volatile("wmma.load.a.sync.aligned.row.m8n8k4.f64 {%0}, [%1], 4;" : "=d"(value) : "l"(trial.in) : "memory");
  } else {
    asm volatile("wmma.load.b.sync.aligned.col.m8n8k4.f64 {%0}, [%1], 4;" : "=d"(value) : "l"(trial.in) : "memory");
  }
  reinterpret_cast<double*>(trial.out)[threadIdx.x] = value;
}

}  // namespace lw::validators
