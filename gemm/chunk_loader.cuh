// One thread's share of copying the operands into shared memory, stage after stage, by cp.async if there is one.
#pragma once

#include <lanewise/gemm/numbers.cuh>
#include <lanewise/gemm/warp_loop.cuh>
#include <lanewise/ptx_atoms/cp_async.cuh>

namespace lw::gemm {

/// The matrix's lines are whole, aligned copies. What lies outside it, or past the work's k, arrives as zeros.
template <Config C, Operand Which>
class ChunkLoader {
  static constexpr SharedTile tile = stage_tile(C, Which);
  static constexpr bool along_k = k_is_contiguous(C, Which);
  static constexpr int depth = C.tile.block.k;
  static constexpr int element_bytes = factor_of(C, Which).element_bytes();
  static constexpr int copy_bytes = C.tile.copy_bytes;
  static constexpr int slab_bytes = tile.slab_bytes;
  static constexpr int slab_stride = tile.slab_stride();
  static constexpr int line_stride = tile.pitch;
  static constexpr int copies_across = slab_bytes / copy_bytes;
  // In a swizzled tile a pass covers a multiple of 8 lines, so a thread meets the same swizzle in each.
  static constexpr int pass_lines = threads(C) / copies_across;
  static constexpr int passes = tile.lines() / pass_lines;
  // Each warp tile of a gated B takes this many lines of the gate, and then the matching lines of up.
  static constexpr bool gated = C.gated && Which == Operand::b;
  static constexpr int gate_lines = stored_width(C);

 public:
  static constexpr int copies = passes * tile.slabs();

  LW_DEVICE ChunkLoader(const GlobalMatrix& matrix, const Work& work) : pitch_(matrix.pitch_bytes) {
    constexpr SharedTile stage = tile;
    const Word thread = for_this_work(threadIdx.x);
    const int line = thread / copies_across;
    const int along = thread % copies_across * (copy_bytes / element_bytes);
    const int mn = Which == Operand::a ? work.origin.row : work.origin.col / (gated ? 2 : 1);
    const int first_line = line + (along_k ? mn : work.k_begin);
    const int first_along = along + (along_k ? work.k_begin : mn);
    offset_ = kept_in_register(stage.offset(stage.coord(line, along)));
    source_ = static_cast<const char*>(matrix.data) + work.batch * matrix.batch_bytes + first_line * pitch_ +
              1LL * first_along * element_bytes;
    // With its origin hidden, each copy's address is this plus a uniform offset, and takes no multiply.
    asm("" : "+l"(source_));
    up_ = gated ? matrix.lines / 2 : 0;
    lines_left_ = (along_k ? matrix.lines - up_ : work.k_end) - first_line;
    along_left_ = (along_k ? work.k_end : matrix.line_elements) - first_along;
  }

  /// Calls `visit(copy, offset in the stage, source, elements from there that lie inside)` for the current stage.
  template <class Visit>
  LW_DEVICE void for_each(Visit&& visit) const {
#pragma unroll
    for (int i = 0; i < copies; ++i) {
      const Place at = place(i);
      visit(i, offset_ + at.offset, source_of(at), at.line < lines_left_ ? along_left_ - at.byte / element_bytes : 0);
    }
  }

  /// Issues one of the copies for the current stage.
  LW_DEVICE void copy(SharedAddress stage, int index) const {
    const Place at = place(index);
    const bool inside = at.line < (at.byte / element_bytes < along_left_ ? lines_left_ : 0);
    const SharedAddress to = stage + offset_ + at.offset;
    const char* const from = source_of(at);
    if constexpr (copies_async(C)) {
      Instruction<chunk_copy_form(copy_bytes)>::template run<copy_bytes>(to, from, IgnoreSource{!inside});
    } else {
      using Piece = Vector<Word, copy_bytes / sizeof(Word)>;
      Piece piece{};
      if (inside) piece = *reinterpret_cast<const Piece*>(from);
      *static_cast<Piece*>(__cvta_shared_to_generic(to.value)) = piece;
    }
  }

  LW_DEVICE void advance() {
    source_ += depth * (along_k ? element_bytes : pitch_);
    (along_k ? along_left_ : lines_left_) -= depth;
  }

 private:
  /// Of one of the thread's copies, from its first.
  struct Place {
    int line;
    int byte;
    int offset;
    bool is_up;
  };

  static LW_DEVICE Place place(int copy) {
    const int line = copy % passes * pass_lines;
    const int slab = copy / passes;
    return {gated ? line / (2 * gate_lines) * gate_lines + line % gate_lines : line, slab * slab_bytes,
            slab * slab_stride + line * line_stride, gated && line / gate_lines % 2 == 1};
  }

  [[nodiscard]] LW_DEVICE const char* source_of(Place at) const {
    return source_ + (at.is_up ? at.line + up_ : at.line) * pitch_ + at.byte;
  }

  const char* source_;
  long long pitch_;
  int offset_;
  int lines_left_;
  int along_left_;
  int up_;
};

/// Fills a ring of stages with both operands, one cp.async group a stage. Stages are named by their offsets.
template <Config C>
class StageLoader {
  static constexpr int stages = C.tile.stages;
  static constexpr int stage_size = stage_bytes(C);

 public:
  static constexpr int b_start = b_start_in_stage<C>;

  LW_DEVICE StageLoader(const Params& params, const Work& work) : a_(params.a, work), b_(params.b, work) {}

  /// Issues part `part` of `parts` of a stage's copies. The last part also closes the stage's group.
  LW_DEVICE void copy(SharedAddress stage, int part = 0, int parts = 1) {
    constexpr int of_a = decltype(a_)::copies;
    constexpr int copies = of_a + decltype(b_)::copies;
#pragma unroll
    for (int i = 0; i < copies; ++i) {
      if (i * parts / copies != part) continue;
      if (i < of_a) {
        a_.copy(stage, i);
      } else {
        b_.copy(stage + b_start, i - of_a);
      }
    }
    if (part != parts - 1) return;
    if constexpr (copies_async(C)) cp_async_commit();
    a_.advance();
    b_.advance();
  }

  /// Returns the stage that is left.
  LW_DEVICE int fill_all_but_one(SharedAddress ring) {
#pragma unroll
    for (int stage = 0; stage < stages - 1; ++stage) copy(ring + stage * stage_size);
    return (stages - 1) * stage_size;
  }

  static LW_DEVICE int next(int stage) { return stage == (stages - 1) * stage_size ? 0 : stage + stage_size; }

  /// Past this the next stage has arrived, and every warp has read all of the one before.
  static LW_DEVICE void wait_for_next() {
    if constexpr (copies_async(C)) cp_async_wait<stages - 2>();
    __syncthreads();
  }

  static LW_DEVICE void drain() {
    if constexpr (copies_async(C)) cp_async_wait();
    __syncthreads();
  }

 private:
  ChunkLoader<C, Operand::a> a_;
  ChunkLoader<C, Operand::b> b_;
};

}  // namespace lw::gemm
