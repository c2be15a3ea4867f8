// The pipeline for every GPU from sm_80 on: a ring of stages filled by cp.async, read by ldmatrix, summed by mma.sync.
#pragma once

#include <lanewise/fragments/load_store.cuh>
#include <lanewise/gemm/chunk_loader.cuh>
#include <lanewise/gemm/sums.cuh>
#include <lanewise/ptx_atoms/mma.cuh>
#include <lanewise/ptx_atoms/roles.cuh>

namespace lw::gemm {

template <Config C>
class MmaPipeline {
  static_assert(require_legal<C>() && C.pipeline == PipelineKind::mma, "This pipeline needs a legal Config for mma.");

 public:
  static constexpr Config config = C;
  using Sums = WarpSums<C>;

  template <class Partitioner, class Epilogue>
  static LW_DEVICE void run(const Params& params, char* shared, char* epilogue_shared) {
    constexpr Tile tile = C.tile;
    const int warp = warp_index();
    const Coord mine = consumer_origin(tile, warp);
    Epilogue epilogue(params, epilogue_shared, warp);
    Partitioner::for_each(params, [&](const Work& work) {
      Sums sums{};
      accumulate(sums, params, work, shared_address(shared), mine);
      epilogue.store(sums, work.origin + mine);
      epilogue.flush();
    });
    epilogue.finish();
  }

 private:
  using Mma = Instruction<multiply_form(C)>;
  static constexpr SharedTile a_tile = stage_tile(C, Operand::a);
  static constexpr SharedTile b_tile = stage_tile(C, Operand::b);
  static constexpr int b_start = a_tile.bytes();
  static constexpr int stages = C.tile.stages;
  static constexpr int stage_size = stage_bytes(C);
  static constexpr int depth = C.tile.block.k;
  static constexpr int slices = depth / Mma::k;

  /// A warp's operands for one multiply's depth. Two fragments of B make one ldmatrix.x4.
  struct Slice {
    typename Mma::A a[Sums::rows];
    typename Mma::B b[Sums::cols / 2][2];
  };

  struct Loaders {
    ChunkLoader<C, Operand::a> a;
    ChunkLoader<C, Operand::b> b;

    /// The last part also closes the stage's group.
    LW_DEVICE void copy(SharedAddress stage, int part = 0, int parts = 1) {
      a.copy(stage, part, parts);
      b.copy(stage + b_start, part, parts);
      if (part != parts - 1) return;
      cp_async_commit();
      a.advance();
      b.advance();
    }
  };

  static LW_DEVICE int next(int offset) { return offset == (stages - 1) * stage_size ? 0 : offset + stage_size; }

  /// Multiples of 8 lines leave the swizzle alone. Putting them in the base lets loads share an address register.
  template <SharedTile T>
  static LW_DEVICE SharedView<T> view(SharedAddress base, Coord at) {
    constexpr SharedTile tile = T;
    const Coord lines = tile.order == Order::row ? row(at.row) : col(at.col);
    return {base + tile.unswizzled_offset(lines), at ^ lines};
  }

  static LW_DEVICE void read(Slice& slice, SharedAddress stage, Coord mine, int k) {
#pragma unroll
    for (int i = 0; i < Sums::rows; ++i) {
      slice.a[i] = load<typename Mma::A>(view<a_tile>(stage, {mine.row + i * Mma::m, k}));
    }
#pragma unroll
    for (int j = 0; j < Sums::cols / 2; ++j) {
      load<col(Mma::n)>(slice.b[j], view<b_tile>(stage + b_start, {k, mine.col + 2 * j * Mma::n}));
    }
  }

  static LW_DEVICE void multiply(Sums& sums, const Slice& slice) {
#pragma unroll
    for (int j = 0; j < Sums::cols; ++j) {
#pragma unroll
      for (int step = 0; step < Sums::rows; ++step) {
        // Turning at each end keeps one operand in the register reuse cache.
        const int i = j % 2 == 0 ? step : Sums::rows - 1 - step;
        Mma::run(sums.part[i][j], slice.a[i], slice.b[j / 2][j % 2]);
      }
    }
  }

  /// Each slice is read while the one before it is multiplied, and the copies are spread between them.
  static LW_DEVICE void accumulate(Sums& sums, const Params& params, const Work& work, SharedAddress ring, Coord mine) {
    Loaders loaders{{params.a, work}, {params.b, work}};
#pragma unroll
    for (int stage = 0; stage < stages - 1; ++stage) loaders.copy(ring + stage * stage_size);
    cp_async_wait<stages - 2>();
    __syncthreads();

    int reading = 0;
    int writing = (stages - 1) * stage_size;
    Slice operands[2];
    read(operands[0], ring, mine, 0);
#pragma unroll 1
    for (int k = work.k_begin; k < work.k_end; k += depth) {
#pragma unroll
      for (int slice = 0; slice < slices; ++slice) {
        const bool last = slice == slices - 1;
        if (last) {
          // Past this barrier the next stage has arrived, and every warp has read all of this one.
          cp_async_wait<stages - 2>();
          __syncthreads();
          writing = reading;
          reading = next(reading);
        }
        read(operands[(slice + 1) % 2], ring + reading, mine, (slice + 1) % slices * Mma::k);
        if (!last) loaders.copy(ring + writing, slice, slices - 1);
        multiply(sums, operands[slice % 2]);
      }
    }
    cp_async_wait();
    __syncthreads();
  }
};

}  // namespace lw::gemm
