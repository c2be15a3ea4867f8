// Every tensor of one GEMM problem, on the GPU.
#pragma once

#include <cstddef>
#include <vector>

#include <lanewise/gemm/problem.hpp>
#include <lanewise/validators/gemm_kernels.cuh>

namespace lw::validators {

/// Lays the tensors out in one allocation, no more aligned than the problem promises. D comes last.
class GemmTensors {
 public:
  /// `band_bytes`, a multiple of 1024, is left free before each tensor and after the last.
  GemmTensors(const gemm::Problem& problem, std::size_t band_bytes, std::byte* memory = nullptr);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// Without a workspace. The scales are two floats, at `scale_a`.
  [[nodiscard]] const gemm::Arguments& arguments() const { return arguments_; }
  /// All that the GEMM reads, but for the scales.
  [[nodiscard]] const std::vector<gemm_check::Tensor>& read() const { return read_; }
  [[nodiscard]] const gemm_check::Tensor& d() const { return d_; }

 private:
  gemm_check::Tensor place(const gemm::GlobalMatrix& matrix, Type type);
  const void* add(const gemm::GlobalMatrix& matrix, Type type);

  std::byte* memory_;
  std::size_t band_bytes_;
  std::size_t bytes_;
  int batches_;
  int alignment_;
  gemm::Arguments arguments_;
  std::vector<gemm_check::Tensor> read_;
  gemm_check::Tensor d_{};
};

/// `matrix` by batch, line and element.
gemm_check::Tensor tensor_of(const gemm::GlobalMatrix& matrix, Type type, int batches);

}  // namespace lw::validators
