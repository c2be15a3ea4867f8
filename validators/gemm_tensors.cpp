#include <lanewise/validators/gemm_tensors.hpp>

#include <algorithm>

#include <lanewise/validators/gemm_magnitudes.hpp>

namespace lw::validators {
namespace {
constexpr std::size_t full_alignment = 1024;
}

gemm_check::Tensor tensor_of(const gemm::GlobalMatrix& matrix, Type type, int batches) {
  const int width = gemm::bytes(type);
  return {matrix.data,
          type,
          batches,
          matrix.lines,
          matrix.line_elements,
          matrix.batch_bytes / width,
          matrix.pitch_bytes / width,
          1};
}

GemmTensors::GemmTensors(const gemm::Problem& problem, std::size_t band_bytes, std::byte* memory)
    : memory_(memory),
      band_bytes_(band_bytes),
      bytes_(band_bytes),
      batches_(problem.batches),
      alignment_(problem.alignment) {
  const gemm::Fusion& fusion = problem.fusion;
  const auto operand = [&](Operand which) { return add(gemm::matrix_of(problem, which), problem.type_of(which)); };
  arguments_.a = operand(Operand::a);
  arguments_.b = operand(Operand::b);
  for (int i = 1; i < fusion.a_count; ++i) arguments_.more_a.at(i - 1) = operand(Operand::a);
  for (int i = 1; i < fusion.b_count; ++i) arguments_.more_b.at(i - 1) = operand(Operand::b);
  if (problem.adds_c()) arguments_.c = operand(Operand::c);
  std::size_t inputs = 0;
  for (const gemm::Input& input : gemm::inputs_of(problem)) {
    arguments_.inputs.at(inputs++) = add(gemm::matrix_of(problem, input), input.type);
  }
  if (const auto bias = gemm::bias_input(problem)) arguments_.bias = arguments_.inputs.at(*bias);
  if (const auto residual = gemm::residual_input(problem)) arguments_.residual = arguments_.inputs.at(*residual);
  if (problem.scaled) {
    arguments_.scale_a = static_cast<float*>(place({.pitch_bytes = sizeof detail::scales, .lines = 1}, Type::f32).data);
    arguments_.scale_b = memory == nullptr ? nullptr : arguments_.scale_a + 1;
  }
  d_ = place(gemm::matrix_of(problem, Operand::d), problem.output());
  arguments_.d = d_.data;
}

gemm_check::Tensor GemmTensors::place(const gemm::GlobalMatrix& matrix, Type type) {
  const std::size_t skew = alignment_ < chunk_bytes ? std::max(alignment_, gemm::bytes(type)) : 0;
  gemm_check::Tensor tensor = tensor_of(matrix, type, batches_);
  tensor.data = memory_ == nullptr ? nullptr : memory_ + bytes_ + skew;
  bytes_ += round_up(skew + gemm::bytes_of(matrix, std::max(batches_, 1)), full_alignment) + band_bytes_;
  return tensor;
}

const void* GemmTensors::add(const gemm::GlobalMatrix& matrix, Type type) {
  return read_.emplace_back(place(matrix, type)).data;
}

}  // namespace lw::validators
