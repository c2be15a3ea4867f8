// "Pad, multiply and copy back": what a caller can do about an unaligned problem, given a GEMM that wants alignment.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <lanewise/validators/gemm/verifier.hpp>

namespace lw::microbench {

/// Whether the lines of A, B and D are all whole, aligned 16-byte chunks.
bool has_aligned_lines(const gemm::Problem& problem);

enum class Padding : unsigned char {
  extents,  ///< Unaligned lines grow to a multiple of 64 elements, and so does any tensor that shares their extent.
  pitches,  ///< Unaligned lines only move apart. Fewer tensors are copied, but a library may still pick a slow kernel.
};

runtime::Source unpad_source(Arch target);

class PadCopy {
 public:
  /// The problem has work in it. Of the tensors that a fusion reads only the bias is padded, as cuBLASLt takes no
  /// other.
  PadCopy(const runtime::Device& device, const gemm::Problem& problem, Padding padding);

  /// What is multiplied between the copies.
  [[nodiscard]] const gemm::Problem& padded() const { return padded_; }
  /// Makes a candidate for the original problem out of one for `padded()`. The copies lie in its workspace.
  [[nodiscard]] validators::GemmCandidate around(const validators::GemmCandidate& multiply) const;

 private:
  /// An input and its padded copy, which is `offset` bytes into the workspace.
  struct Copy {
    const void* gemm::Arguments::* pointer;
    gemm::GlobalMatrix given;
    gemm::GlobalMatrix padded;
    std::size_t offset;
  };
  /// Copies of one element size share a launch.
  struct CopyLaunch {
    runtime::Kernel kernel;
    int element_bytes;
    std::vector<Copy> copies;
  };

  [[nodiscard]] int batches_of(const gemm::GlobalMatrix& matrix) const;
  std::size_t reserve(const gemm::GlobalMatrix& matrix);
  /// Queues the copies, and points `arguments` at them.
  void copy_in(const CopyLaunch& launch, gemm::Arguments& arguments, runtime::StreamHandle stream) const;
  void copy_back(void* to, const void* from, runtime::StreamHandle stream) const;

  gemm::Problem problem_;
  gemm::Problem padded_;
  std::vector<CopyLaunch> launches_;
  std::optional<runtime::Kernel> unpad_;  ///< Unset if D is written in place.
  std::size_t d_offset_ = 0;
  std::size_t copy_bytes_ = 0;
};

}  // namespace lw::microbench
