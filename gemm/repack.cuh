// Copies an operand whose base or pitch is not a multiple of 16 bytes into one whose are.
#pragma once

#include <lanewise/gemm/params.cuh>

namespace lw::gemm {

inline constexpr int repack_threads = 256;
inline constexpr int repack_chunk_elements = 8;

#ifdef __CUDACC__
/// Each thread writes one 16-byte chunk of 16-bit elements, padding the end of a line with zeros.
LW_DEVICE void repack(const GlobalMatrix& to, const GlobalMatrix& from) {
  const Word chunks_across = ceil_div<Word>(from.line_elements, repack_chunk_elements);
  const DoubleWord chunk = DoubleWord{blockIdx.x} * repack_threads + threadIdx.x;
  const auto line = static_cast<long long>(chunk / chunks_across);
  const int first = static_cast<int>(chunk % chunks_across) * repack_chunk_elements;
  if (line >= from.lines) return;
  const auto* source = reinterpret_cast<const unsigned short*>(static_cast<char*>(from.data) + line * from.pitch_bytes);
  Word words[repack_chunk_elements / 2] = {};
#pragma unroll
  for (int i = 0; i < repack_chunk_elements; ++i) {
    if (first + i < from.line_elements) words[i / 2] |= Word{__ldg(source + first + i)} << i % 2 * 16;
  }
  auto* target = reinterpret_cast<uint4*>(static_cast<char*>(to.data) + line * to.pitch_bytes);
  target[first / repack_chunk_elements] = {words[0], words[1], words[2], words[3]};
}
#endif

}  // namespace lw::gemm
