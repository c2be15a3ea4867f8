// A GEMM kernel is three parts: which tiles a block computes, how it sums one, and what becomes of the sums.
#pragma once

#include <lanewise/gemm/config/params.cuh>
#include <lanewise/gemm/config/rules.cuh>
#include <lanewise/ptx_atoms/dependent_launch.cuh>

namespace lw::gemm {

/// A stage holds A, and from this byte on B.
template <Config C>
inline constexpr int b_start_in_stage = stage_tile(C, Operand::a).bytes();

/// Calls `visit(work)` for each of this block's tiles. Every thread that asks gets the same sequence. It may run
/// before `wait_for_earlier_kernels`, so one that reads global memory calls that itself.
template <class P>
concept Partitioner = requires(const Params& params, void (*visit)(Work)) { P::for_each(params, visit); };

/// Each multiplying warp has its own. `store` takes the warp's sums, which start at `mine` in the work's tile. It may
/// hold some back until `flush`, which a pipeline calls before the next `store`. `finish` ends the kernel.
/// If it has `trickle`, a pipeline may call that after each stage first, to let a little of what is held go.
/// If it names its `Finish` as `Finishing`, a pipeline may prefetch what that reads.
/// Where a cluster splits k, `store` gets a fourth argument, which says of each sum's index whether to store it.
template <class E, class Sums>
concept Epilogue =
    requires(E epilogue, const Params& params, char* shared, int warp, Sums& sums, Work work, Coord mine) {
      E(params, shared, warp);
      epilogue.store(sums, work, mine);
      epilogue.flush();
      epilogue.finish();
    };

/// That argument, for a block that finishes its whole tile.
struct EverySum {
  LW_DEVICE bool operator()(int /*index*/) const { return true; }
};

/// Sums that lie outside D are zeros, unless the epilogue says that they may be anything.
template <class E>
inline constexpr bool ignores_outside = requires { requires E::ignores_outside; };

template <class E>
inline constexpr bool reads_matrices = requires { requires E::Finishing::reads_matrices; };

/// Runs the whole block: for each work of partitioner `P` it loads, multiplies and hands its `Sums` to an `E`. It
/// calls `wait_for_earlier_kernels` before it touches global memory.
template <class L, class P, class E>
concept Pipeline = requires(const Params& params, char* shared) {
  typename L::Sums;
  L::template run<P, E>(params, shared, shared);
};

/// f32tc launches a kernel on the split operands and one on CUDA cores, and the splitting decides which of them works.
template <Config C>
LW_DEVICE bool is_called_off(const Params& params) {
  if constexpr (C.scaling == Scaling::split || C.stands_by) {
    wait_for_earlier_kernels();
    return (*params.lossy != 0) != C.stands_by;
  } else {
    return false;
  }
}

/// Launch it with `threads` threads and `shared_bytes(config)` of dynamic shared memory, and no static.
template <Partitioner P, class L, class E>
  requires Pipeline<L, P, E> && Epilogue<E, typename L::Sums>
struct Gemm {
  static constexpr Config config = L::config;
  static constexpr int threads = gemm::threads(legal_or_stand_in(config));

  static LW_DEVICE void run(const Params& params) {
    constexpr Violation broken = first_violation(config);
    if constexpr (broken.rule == TileRule::none) {
      if (is_called_off<config>(params)) return;
      extern __shared__ __align__(shared_alignment) char lanewise_gemm_shared[];
      constexpr int epilogue_start = pipeline_bytes(config);
      L::template run<P, E>(params, lanewise_gemm_shared, lanewise_gemm_shared + epilogue_start);
    } else {
      Require<broken.rule, broken.numbers[0], broken.numbers[1], broken.numbers[2]>{};
    }
  }
};

}  // namespace lw::gemm
