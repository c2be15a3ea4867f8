// Copies a padded D back into lines that may start anywhere. `gemm::repack` cannot, as it writes only whole chunks.
#pragma once

#include <lanewise/gemm/repack.cuh>

namespace lw::microbench {

/// The aligned 16-byte chunks that a line may touch, wherever it starts.
LW_HD constexpr int unpad_chunks_across(const gemm::GlobalMatrix& to, int element_bytes) {
  return ceil_div(to.line_elements, chunk_bytes / element_bytes) + 1;
}

#ifdef __CUDACC__

/// Each thread fills one aligned chunk of `to`, with a single store unless the chunk overhangs an end of its line.
template <class Element>
LW_DEVICE void unpad(const gemm::GlobalMatrix& to, const gemm::GlobalMatrix& from, Word blocks_per_batch) {
  using Chunk = gemm::RepackChunk<Element>;
  const Word batch = blockIdx.x / blocks_per_batch;
  const Word across = unpad_chunks_across(to, sizeof(Element));
  const DoubleWord index = DoubleWord{blockIdx.x % blocks_per_batch} * gemm::repack_threads + threadIdx.x;
  const auto line = static_cast<long long>(index / across);
  if (line >= to.lines) return;
  Element* target = gemm::element_at<Element>(to, batch, line, 0);
  const Element* source = gemm::element_at<Element>(from, batch, line, 0);
  const auto skew = static_cast<int>(reinterpret_cast<DoubleWord>(target) % chunk_bytes / sizeof(Element));
  const int first = static_cast<int>(index % across) * Chunk::size - skew;
  if (first >= 0 && first + Chunk::size <= to.line_elements) {
    Chunk chunk;
#pragma unroll
    for (int i = 0; i < Chunk::size; ++i) chunk.element[i] = __ldg(source + first + i);
    *reinterpret_cast<Chunk*>(target + first) = chunk;
    return;
  }
#pragma unroll
  for (int i = 0; i < Chunk::size; ++i) {
    if (first + i >= 0 && first + i < to.line_elements) target[first + i] = __ldg(source + first + i);
  }
}

#endif

}  // namespace lw::microbench
