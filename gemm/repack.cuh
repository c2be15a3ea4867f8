// Copies an operand that a pipeline cannot read where it lies into aligned lines, transposing it if need be.
#pragma once

#include <lanewise/fragments/shared_tile.cuh>
#include <lanewise/gemm/config/params.cuh>
#ifdef __CUDACC__
#include <lanewise/ptx_atoms/dependent_launch.cuh>
#endif

namespace lw::gemm {

inline constexpr int repack_threads = 256;
/// A block transposes a square with this many elements a side.
inline constexpr int transpose_side = 64;

/// Blocks for one batch. `to` may have more lines than there is data for; they and the ends of lines become zeros.
LW_HD constexpr long long repack_blocks(const GlobalMatrix& to, int element_bytes, bool transposes) {
  if (transposes) {
    return 1LL * ceil_div(to.lines, int{transpose_side}) * ceil_div(to.line_elements, int{transpose_side});
  }
  const int chunks_across = ceil_div(to.line_elements, chunk_bytes / element_bytes);
  return ceil_div<long long>(1LL * to.lines * chunks_across, repack_threads);
}

struct RepackJob {
  GlobalMatrix to;
  GlobalMatrix from;
  Word blocks_per_batch = 0;
  Word blocks = 0;
  bool transposes = false;
};

/// One launch repacks every tensor of A and B, since a launch costs the host more than all else in a run.
struct RepackJobs {
  RepackJob job[2 * most_combined];
  int count = 0;
  int blocks = 0;
};

#ifdef __CUDACC__

template <class Element>
struct alignas(chunk_bytes) RepackChunk {
  static constexpr int size = chunk_bytes / sizeof(Element);
  Element element[size];
};

template <class Element>
LW_DEVICE Element* element_at(const GlobalMatrix& matrix, Word batch, long long line, int along) {
  char* first = static_cast<char*>(matrix.data) + batch * matrix.batch_bytes + line * matrix.pitch_bytes;
  return reinterpret_cast<Element*>(first) + along;
}

/// Each thread writes one 16-byte chunk.
template <class Element>
LW_DEVICE void repack(const GlobalMatrix& to, const GlobalMatrix& from, Word blocks_per_batch, Word block) {
  using Chunk = RepackChunk<Element>;
  const Word batch = block / blocks_per_batch;
  const Word chunks_across = ceil_div<Word>(to.line_elements, Chunk::size);
  const DoubleWord index = DoubleWord{block % blocks_per_batch} * repack_threads + threadIdx.x;
  const auto line = static_cast<long long>(index / chunks_across);
  const int first = static_cast<int>(index % chunks_across) * Chunk::size;
  if (line >= to.lines) return;
  const Element* source = element_at<Element>(from, batch, line, first);
  const int inside = line < from.lines ? from.line_elements - first : 0;
  Chunk chunk;
#pragma unroll
  for (int i = 0; i < Chunk::size; ++i) chunk.element[i] = i < inside ? __ldg(source + i) : Element{};
  *reinterpret_cast<Chunk*>(element_at<Element>(to, batch, line, first)) = chunk;
}

template <class Element>
LW_DEVICE void transpose(const GlobalMatrix& to, const GlobalMatrix& from, Word blocks_per_batch, Word block) {
  using Chunk = RepackChunk<Element>;
  constexpr int side = transpose_side;
  __shared__ Element square[side][side + 1];
  const Word batch = block / blocks_per_batch;
  const Word across = ceil_div(to.line_elements, side);
  const auto top = static_cast<int>(block % blocks_per_batch / across * side);
  const auto left = static_cast<int>(block % blocks_per_batch % across * side);
#pragma unroll
  for (int pass = 0; pass < side * side / repack_threads; ++pass) {
    const auto line = static_cast<int>(pass * (repack_threads / side) + threadIdx.x / side);
    const auto along = static_cast<int>(threadIdx.x % side);
    const bool inside = left + line < from.lines && top + along < from.line_elements;
    square[along][line] = inside ? __ldg(element_at<Element>(from, batch, left + line, top + along)) : Element{};
  }
  __syncthreads();
  for (int first = threadIdx.x * Chunk::size; first < side * side; first += repack_threads * Chunk::size) {
    const Coord at{first / side, first % side};
    if (top + at.row >= to.lines || left + at.col >= to.line_elements) continue;
    Chunk chunk;
#pragma unroll
    for (int i = 0; i < Chunk::size; ++i) chunk.element[i] = square[at.row][at.col + i];
    *reinterpret_cast<Chunk*>(element_at<Element>(to, batch, top + at.row, left + at.col)) = chunk;
  }
}

template <class Element>
LW_DEVICE void run_jobs(const RepackJobs& jobs) {
  follow_earlier_kernels();
  Word block = blockIdx.x;
  const RepackJob* job = jobs.job;
  for (; block >= job->blocks; ++job) block -= job->blocks;
  if (job->transposes) {
    transpose<Element>(job->to, job->from, job->blocks_per_batch, block);
  } else {
    repack<Element>(job->to, job->from, job->blocks_per_batch, block);
  }
}

#endif

}  // namespace lw::gemm
