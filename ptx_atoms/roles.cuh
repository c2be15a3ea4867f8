// Giving the warps of a block different jobs.
#pragma once

#include <lanewise/ptx_atoms/basics.cuh>

namespace lw {

/// This warp's index in a one-dimensional block. The shuffle tells the compiler that all lanes agree on it.
LW_DEVICE int warp_index() { return __shfl_sync(~0U, static_cast<int>(threadIdx.x / warp_lanes), 0); }

/// True in one lane of a converged warp, the same each time. From sm_90 on.
LW_DEVICE bool elect_one() {
  Word elected = 0;
  asm volatile("{\n.reg .pred elected;\nelect.sync _|elected, 0xffffffff;\nselp.b32 %0, 1, 0, elected;\n}"
               : "=r"(elected));
  return elected != 0;
}

/// A whole warpgroup gives back registers, keeping `Count` a thread. The kernel needs `__launch_bounds__(threads, 1)`.
template <int Count>
LW_DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

/// A whole warpgroup waits until others have given back enough for `Count` registers a thread.
template <int Count>
LW_DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

}  // namespace lw
