// What the wgmma pipeline fetches into L2 before it needs it.
#pragma once

#include <lanewise/gemm/config/tile_order.cuh>
#include <lanewise/ptx_atoms/cache_policy.cuh>

namespace lw::gemm {

/// Called by `Threads` threads of each block that would otherwise idle, while the producer still waits for its tensor
/// maps and barriers. L2 is coherent, so this may come before the wait for earlier kernels, and hides their end too.
template <Config C, int Threads>
LW_DEVICE void prefetch_heads(const Params& params, int thread) {
  const Heads heads = params.heads;
  const Word index = blockIdx.x * Threads + thread;
  const auto line = static_cast<int>(index >> heads.shift);
  if (line >= heads.a_lines + heads.b_lines) return;
  const bool is_a = line < heads.a_lines;
  const GlobalMatrix& matrix = is_a ? params.a : params.b;
  const char* const start =
      static_cast<const char*>(matrix.data) + (is_a ? line : line - heads.a_lines) * matrix.pitch_bytes;
  constexpr int parts = C.tile.cluster.k;
  constexpr int element_bytes = bytes(C.type);
  constexpr int depth = C.tile.block.k;
  const int stored_depth = C.sparse && is_a ? depth / 2 : depth;
#pragma unroll
  for (int part = 0; part < parts; ++part) {
    const int along = EvenSplit(ceil_div(params.k, depth), parts).begin(part) * stored_depth +
                      static_cast<int>(index - (line << heads.shift)) * (widest_slab_bytes / element_bytes);
    if (along < matrix.line_elements) prefetch_line(start + 1LL * along * element_bytes);
  }
}

/// The same for scales, which would otherwise queue behind every stage's loads on their way from memory.
template <Config C>
LW_DEVICE void prefetch_scales(const Params& params, int thread) {
  if constexpr (is_one_of(C.scaling, Scaling::row, Scaling::block)) {
    const long long offset = (1LL * thread * gridDim.x + blockIdx.x) * widest_slab_bytes;
    const auto fetch_line = [&](const GlobalMatrix& scales) {
      if (offset < scales.lines * scales.pitch_bytes) prefetch_line(static_cast<const char*>(scales.data) + offset);
    };
    fetch_line(params.a_scales);
    fetch_line(params.b_scales);
  } else if constexpr (C.scales) {
    const float* const scale = thread == 0 ? params.scale_a : params.scale_b;
    if (thread < 2 && scale != nullptr) prefetch_line(scale);
  }
}

/// The work's tile of C and of each other matrix that `Finisher` reads, which would otherwise come from memory while
/// the tensor cores wait. The producer's warp calls it for each stage `k`, and the last stages each fetch a share,
/// since all of it at once would starve the stages' loads.
template <Config C, class Finisher>
LW_DEVICE void prefetch_matrices(const Params& params, const Work& work, int k) {
  constexpr int most_shares = 32;
  constexpr Word depth = C.tile.block.k;
  constexpr Coord tile = oriented(C.operands, {C.tile.block.m, C.tile.block.n});
  const auto share = static_cast<int>((work.k_end - 1 - k) / depth);
  if (share >= most_shares || work.slot >= 0) return;
  const int shares = min(static_cast<int>(ceil_div<Word>(work.k_end - work.k_begin, depth)), most_shares);
  const Coord origin = oriented(C.operands, work.origin);
  Finisher::for_each_matrix(params, [&](const GlobalMatrix& matrix, int element_bytes) {
    const int line_cols = widest_slab_bytes / element_bytes;
    const int across = ceil_div(tile.col, line_cols);
    const char* const first = static_cast<const char*>(matrix.data) + work.batch * matrix.batch_bytes;
#pragma unroll 1
    for (int line = share + shares * lane_index(); line < tile.row * across; line += shares * warp_lanes) {
      const Coord at = origin + Coord{line / across, line % across * line_cols};
      if (at.row < matrix.lines && at.col < matrix.line_elements)
        prefetch_line(first + at.row * matrix.pitch_bytes + 1LL * at.col * element_bytes);
    }
  });
}

}  // namespace lw::gemm
