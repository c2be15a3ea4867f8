// The metadata of a sparse A, on its way from the compressed weights, through a stage, to wgmma.
#pragma once

#include <lanewise/gemm/kernel.cuh>
#include <lanewise/ptx_atoms/bulk_copy.cuh>

namespace lw::gemm {

/// Every block loads its own, since it is an eighth of A's values at most.
template <Config C>
class SparseMetadata {
  static constexpr int steps = C.tile.block.k / metadata_depth;
  static constexpr int step_bytes = C.tile.block.m / wgmma_rows * metadata_piece_bytes;
  static constexpr int start = b_start_in_stage<C> + stage_tile(C, Operand::b).bytes();

 public:
  static constexpr int stage_bytes = steps * step_bytes;

  /// The producer's side. A tile that lies wholly outside A gets the last rows' metadata, which is valid.
  LW_DEVICE SparseMetadata(const Params& params, const Work& work)
      : first_(static_cast<const char*>(params.a.data) + params.a.lines * params.a.pitch_bytes +
               min(work.origin.row, params.m - 1) / wgmma_rows * metadata_piece_bytes),
        pitch_(1LL * metadata_pieces(params.m) * metadata_piece_bytes),
        policy_(params.streams ? CachePolicy::evict_first() : CachePolicy::sm90_unhinted()) {}

  LW_DEVICE void load(SharedAddress stage, int k, Barrier full) const {
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      Instruction<plain_copy_form()>::run(stage + (start + step * step_bytes),
                                          first_ + (k / metadata_depth + step) * pitch_, step_bytes, {full}, policy_);
    }
  }

  /// The consumer's side: this thread's word for the 64 rows from `row` on, at `k` within the stage.
  static LW_DEVICE Word read(SharedAddress stage, int row, int k) {
    const int piece = start + k / metadata_depth * step_bytes + row / wgmma_rows * metadata_piece_bytes;
    const SharedAddress from = stage + (piece + static_cast<int>(threadIdx.x % warpgroup_lanes * sizeof(Word)));
    Word word = 0;
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(word) : "r"(from.value) : "memory");
    return word;
  }

 private:
  const char* first_;
  long long pitch_;
  CachePolicy policy_;
};

}  // namespace lw::gemm
