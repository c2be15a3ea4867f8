// Letting a kernel start while the one before it in the stream ends. Before sm_90 these do nothing.
#pragma once

#include <lanewise/ptx_atoms/targets.cuh>

namespace lw {

/// Waits until the earlier kernels have finished and their writes are visible. A kernel that is launched to overlap
/// them must call this before it touches global memory.
LW_DEVICE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 10 * LW_FIRST_OVERLAPPING_SM
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Once every block has said this, a later kernel that was launched to overlap may take any room that is free.
LW_DEVICE void admit_later_kernels() {
#if __CUDA_ARCH__ >= 10 * LW_FIRST_OVERLAPPING_SM
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Both, for a kernel with nothing to prepare.
LW_DEVICE void follow_earlier_kernels() {
  admit_later_kernels();
  wait_for_earlier_kernels();
}

}  // namespace lw
