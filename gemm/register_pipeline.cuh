// The pipeline that combines several tensors into A, or into B: loads pass through registers, where a functor joins
// them, on their way to two stages in shared memory. The sums are mma.sync's.
#pragma once

#include <lanewise/gemm/chunk_loader.cuh>
#include <lanewise/gemm/functors.cuh>
#include <lanewise/gemm/numbers.cuh>
#include <lanewise/gemm/warp_loop.cuh>
#include <lanewise/gemm/warp_multiplier.cuh>

namespace lw::gemm {

/// One thread's share of a stage of each of an operand's tensors.
template <Config C, Operand Which, class Combine>
class CombiningLoader {
  using Walk = ChunkLoader<C, Which>;
  static constexpr int tensors = factor_of(C, Which).tensors;
  static constexpr Type type = factor_of(C, Which).type;
  static constexpr int words = chunk_bytes / sizeof(Word);
  using Chunk = Vector<Word, words>;

 public:
  LW_DEVICE CombiningLoader(const GlobalMatrix& first, const void* const* more, const Work& work)
      : walk_(first, work), first_(static_cast<const char*>(first.data)), more_(more) {}

  LW_DEVICE void fetch() {
    walk_.for_each([&](int copy, int /*offset*/, const char* source, int elements_inside) {
#pragma unroll
      for (int t = 0; t < tensors; ++t) {
        const char* from = t == 0 ? source : static_cast<const char*>(more_[t - 1]) + (source - first_);
        held_[copy][t] = {};
        if (elements_inside > 0) held_[copy][t] = *reinterpret_cast<const Chunk*>(from);
      }
    });
  }

  /// Writes what was fetched, and moves on. A functor need not keep zeros, so the edges are cleared after it.
  LW_DEVICE void stash(char* stage) {
    walk_.for_each([&](int copy, int offset, const char* /*source*/, int elements_inside) {
      Chunk chunk;
#pragma unroll
      for (int w = 0; w < words; ++w) {
        chunk.element[w] = pack<type>(2 * w < elements_inside ? combined(held_[copy], 2 * w) : 0,
                                      2 * w + 1 < elements_inside ? combined(held_[copy], 2 * w + 1) : 0);
      }
      *reinterpret_cast<Chunk*>(stage + offset) = chunk;
    });
    walk_.advance();
  }

 private:
  template <class... Values>
  static LW_DEVICE float combined(const Chunk (&chunks)[tensors], int index, Values... values) {
    if constexpr (sizeof...(Values) == tensors) {
      return Combine{}(values...);
    } else {
      const auto element = static_cast<unsigned short>(chunks[sizeof...(Values)].element[index / 2] >> index % 2 * 16);
      return combined(chunks, index, values..., value_of<type>(element));
    }
  }

  Walk walk_;
  const char* first_;
  const void* const* more_;
  Chunk held_[Walk::copies][tensors];
};

template <Config Given, class CombineA = Add, class CombineB = Add>
class RegisterPipeline {
  static_assert(Given.pipeline == PipelineKind::registers, "Set the Config's pipeline to PipelineKind::registers.");
  static constexpr Config checked = legal_or_stand_in(Given);

 public:
  static constexpr Config config = Given;
  using Sums = WarpSums<checked>;

  template <class Partitioner, class Epilogue>
  static LW_DEVICE void run(const Params& params, char* shared, char* epilogue_shared) {
    run_warps<checked, Sums, Partitioner, Epilogue>(
        params, epilogue_shared,
        [&](Sums& sums, const Work& work, Coord mine) { accumulate(sums, params, work, shared, mine); });
  }

 private:
  /// The next stage's loads are in flight while this one is multiplied.
  static LW_DEVICE void accumulate(Sums& sums, const Params& params, const Work& work, char* shared, Coord mine) {
    using Multiplier = WarpMultiplier<checked>;
    constexpr int stage_size = stage_bytes(checked);
    constexpr int depth = checked.tile.block.k;
    CombiningLoader<checked, Operand::a, CombineA> a(params.a, params.more_a, work);
    CombiningLoader<checked, Operand::b, CombineB> b(params.b, params.more_b, work);
    a.fetch();
    b.fetch();
    const Multiplier multiplier(shared_address(shared), mine);
#pragma unroll 1
    for (int k = work.k_begin, stage = 0; k < work.k_end; k += depth, stage = stage_size - stage) {
      a.stash(shared + stage);
      b.stash(shared + stage + b_start_in_stage<checked>);
      __syncthreads();
      a.fetch();
      b.fetch();
#pragma unroll
      for (int index = 0; index < Multiplier::slices; ++index) {
        Multiplier::multiply(sums, multiplier.read(stage, index));
      }
    }
    __syncthreads();
  }
};

}  // namespace lw::gemm
