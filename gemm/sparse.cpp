#include <lanewise/gemm/sparse.hpp>

#include <fmt/core.h>
#include <climits>
#include <cstdint>

#include <lanewise/gemm/compress.cuh>
#include <lanewise/gemm/dispatch/schedule.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/buffer.hpp>
#include <lanewise/runtime/module.hpp>

namespace lw::gemm {
namespace {

long long all_metadata_pieces(const Problem& problem) {
  return 1LL * metadata_pieces(problem.n) * (round_up(problem.k, sparse_padding) / metadata_depth);
}

}  // namespace

std::size_t compressed_bytes(const Problem& problem) {
  validate(problem);
  if (!problem.sparse) throw BadInput("Only a problem that is marked as sparse has a compressed B.");
  if (all_metadata_pieces(problem) > INT_MAX) throw BadInput("These weights are too large to compress, so split them.");
  return bytes_of(sparse_values(problem)) + all_metadata_pieces(problem) * metadata_piece_bytes;
}

void compress(const runtime::Device& device, const Problem& problem, const void* dense, void* compressed,
              runtime::StreamHandle stream) {
  if (compressed_bytes(problem) == 0) return;
  const int width = bytes(problem.type);
  const auto is_at = [](const void* pointer, int alignment) {
    return pointer != nullptr && reinterpret_cast<std::uintptr_t>(pointer) % alignment == 0;
  };
  if ((problem.n > 0 && !is_at(dense, width)) || !is_at(compressed, chunk_bytes))
    throw BadInput("Compressing needs B, and room for it at a multiple of 16 bytes.");
  const runtime::Module module(device, runtime::compile(compress_source(device.compile_target)));
  runtime::Buffer<DoubleWord> fault(1);
  fault.fill_bytes(0xff, stream);
  const long long pitch = matrix_of(problem, Operand::b).pitch_bytes / width;
  const bool along_k = problem.b_order == Order::col;
  module.kernel(fmt::format("gemm_compress_{}", width))
      .launch({.grid = {static_cast<int>(all_metadata_pieces(problem))}, .block = {warpgroup_lanes}, .stream = stream},
              CompressJob{dense, along_k ? pitch : 1, along_k ? 1 : pitch, problem.k,
                          sparse_values(problem, compressed), fault.data()});
  runtime::wait(stream);
  const DoubleWord first = fault.download().front();
  if (first != ~DoubleWord{0}) detail::refuse_dense(static_cast<int>(first >> 32), static_cast<int>(first & INT_MAX));
}

void detail::refuse_dense(int column, int k) {
  throw BadInput(fmt::format(
      "B is not 2:4 sparse: column {} has more than two nonzero elements among k = {} to {}; prune it first.", column,
      k, k + 3));
}

}  // namespace lw::gemm
