// Compresses 2:4 sparse weights into the values and metadata that a sparse kernel reads.
#pragma once

#include <lanewise/fragments/layouts.cuh>
#include <lanewise/gemm/config/memory.cuh>
#include <lanewise/gemm/config/params.cuh>

namespace lw::gemm {

struct CompressJob {
  const void* dense;
  long long line_stride;  ///< Elements from one column of B to the next.
  long long k_stride;
  int k;
  GlobalMatrix values;      ///< The metadata follows them.
  DoubleWord* first_fault;  ///< The least column · 2^32 + k of a chunk with too many nonzero elements.
};

#ifdef __CUDACC__

/// One block makes one piece of metadata, and each thread the word that it would give to wgmma. Where several
/// multiplies share a word, their selectors take the quad's lanes in turn.
template <Type T, class Element>
LW_DEVICE void compress(const CompressJob& job) {
  constexpr Form form =
      multiply_form({.pipeline = PipelineKind::wgmma, .tile = {.warp = {wgmma_rows, 8}}, .type = T, .sparse = true});
  constexpr Layout layout = layout_of(form, Operand::metadata);
  constexpr int chunk = sparse_chunk(form);
  constexpr int depth = form.shape.k;
  constexpr int lanes_a_multiply = 4 * depth / metadata_depth;
  const int pieces = metadata_pieces(job.values.lines);
  const auto lane = static_cast<int>(threadIdx.x);
  const auto first_line = static_cast<int>(blockIdx.x % pieces * wgmma_rows);
  const auto first_k = static_cast<int>(blockIdx.x / pieces * metadata_depth) + lane % 4 / lanes_a_multiply * depth;
  Word word = 0;
#pragma unroll
  for (int slot = 0; slot < 8; ++slot) {
    const Coord at = layout(lane, 0, slot);
    const int line = first_line + at.row;
    const int k = first_k + at.col * chunk;
    const auto element = [&](int i) {
      const bool inside = line < job.values.lines && k + i < job.k;
      return inside ? static_cast<const Element*>(job.dense)[line * job.line_stride + (k + i) * job.k_stride]
                    : Element{};
    };
    Word kept = 0;
    for (int i = 0; i < chunk; ++i) kept |= static_cast<Element>(element(i) << 1) != 0 ? 1U << i : 0;
    if (__popc(kept) > 2) atomicMin(job.first_fault, DoubleWord{static_cast<Word>(line)} << 32 | k);
    while (__popc(kept) < 2) kept |= kept + 1;
    const int low = __ffs(kept) - 1;
    const int high = 31 - __clz(kept);
    word |= static_cast<Word>(low | high << 2) << 4 * slot;
    if (line >= job.values.lines) continue;
    auto* const to = reinterpret_cast<Element*>(static_cast<char*>(job.values.data) + line * job.values.pitch_bytes);
    to[k / 2] = element(low);
    to[k / 2 + 1] = element(high);
  }
  char* const metadata = static_cast<char*>(job.values.data) + job.values.lines * job.values.pitch_bytes;
  reinterpret_cast<Word*>(metadata)[1LL * blockIdx.x * warpgroup_lanes + lane] = word;
}

extern "C" __global__ void gemm_compress_1(CompressJob job) { compress<Type::e4m3, unsigned char>(job); }
extern "C" __global__ void gemm_compress_2(CompressJob job) { compress<Type::bf16, unsigned short>(job); }

#endif

}  // namespace lw::gemm
