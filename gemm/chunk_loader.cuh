// One thread's share of copying an operand into shared memory, stage after stage, by cp.async.
#pragma once

#include <lanewise/gemm/kernel.cuh>
#include <lanewise/ptx_atoms/cp_async.cuh>

namespace lw::gemm {

/// The matrix's lines are whole, aligned 16-byte chunks. What lies outside it, or past the work's k, arrives as zeros.
template <Config C, Operand Which>
class ChunkLoader {
  static constexpr SharedTile tile = stage_tile(C, Which);
  static constexpr bool k_is_contiguous = (tile.order == Order::row) == (Which == Operand::a);
  static constexpr int depth = C.tile.block.k;
  static constexpr int element_bytes = bits(C.type) / 8;
  static constexpr int slab_bytes = tile.slab_bytes;
  static constexpr int slab_stride = tile.slab_stride();
  static constexpr int chunks_across = slab_bytes / chunk_bytes;
  // A pass covers a multiple of 8 lines, so a thread meets the same swizzle in each.
  static constexpr int pass_lines = threads(C) / chunks_across;
  static constexpr int passes = tile.lines() / pass_lines;
  static constexpr int copies = passes * tile.slabs();

 public:
  LW_DEVICE ChunkLoader(const GlobalMatrix& matrix, const Work& work) : pitch_(matrix.pitch_bytes) {
    constexpr SharedTile stage = tile;
    const int line = threadIdx.x / chunks_across;
    const int along = threadIdx.x % chunks_across * (chunk_bytes / element_bytes);
    const int mn = Which == Operand::a ? work.origin.row : work.origin.col;
    const int first_line = line + (k_is_contiguous ? mn : work.k_begin);
    const int first_along = along + (k_is_contiguous ? work.k_begin : mn);
    offset_ = stage.offset(stage.coord(line, along));
    source_ = static_cast<const char*>(matrix.data) + first_line * pitch_ + 1LL * first_along * element_bytes;
    lines_left_ = (k_is_contiguous ? matrix.lines : work.k_end) - first_line;
    along_left_ = (k_is_contiguous ? work.k_end : matrix.line_elements) - first_along;
  }

  /// Issues part `part` of `parts` of the copies for the current stage.
  LW_DEVICE void copy(SharedAddress stage, int part = 0, int parts = 1) const {
#pragma unroll
    for (int i = 0; i < copies; ++i) {
      if (i * parts / copies != part) continue;
      const int line = i % passes * pass_lines;
      const int slab = i / passes;
      const bool inside = line < lines_left_ && slab * slab_bytes / element_bytes < along_left_;
      Instruction<chunk_copy_form()>::run<chunk_bytes>(stage + offset_ + (slab * slab_stride + line * slab_bytes),
                                                       source_ + line * pitch_ + slab * slab_bytes,
                                                       IgnoreSource{!inside});
    }
  }

  LW_DEVICE void advance() {
    source_ += depth * (k_is_contiguous ? element_bytes : pitch_);
    (k_is_contiguous ? along_left_ : lines_left_) -= depth;
  }

 private:
  const char* source_;
  long long pitch_;
  int offset_;
  int lines_left_;
  int along_left_;
};

}  // namespace lw::gemm
