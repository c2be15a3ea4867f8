// 2:4 sparse weights: of every four neighbours along k, at most two are nonzero.
#pragma once

#include <cstddef>

#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/runtime/device.hpp>
#include <lanewise/runtime/stream.hpp>

namespace lw::gemm {

/// Of a sparse problem's B, once it is compressed. It depends only on n, k and B's type.
std::size_t compressed_bytes(const Problem& problem);

/// Compresses `dense`, which lies as `problem` says B does, for `Arguments::b`. It waits for `stream`, and throws
/// BadInput with the first place where B is not 2:4: nothing is pruned. `compressed` is aligned to 16 bytes.
void compress(const runtime::Device& device, const Problem& problem, const void* dense, void* compressed,
              runtime::StreamHandle stream = nullptr);

namespace detail {
[[noreturn]] void refuse_dense(int column, int k);
}  // namespace detail

}  // namespace lw::gemm
