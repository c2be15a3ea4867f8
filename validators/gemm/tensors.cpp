#include <lanewise/validators/gemm/tensors.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <stdexcept>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/validators/gemm/verifier.hpp>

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
    : memory_(memory), band_bytes_(band_bytes), bytes_(band_bytes), problem_(problem) {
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
  if (problem.scaling != gemm::Scaling::tensor) {
    arguments_.scale_a = static_cast<const float*>(add(gemm::scales_of(problem, Operand::a), Type::f32));
    arguments_.scale_b = static_cast<const float*>(add(gemm::scales_of(problem, Operand::b), Type::f32));
  } else if (problem.scaled) {
    arguments_.scale_a = static_cast<float*>(place({.pitch_bytes = sizeof detail::scales, .lines = 1}, Type::f32).data);
    arguments_.scale_b = memory == nullptr ? nullptr : arguments_.scale_a + detail::scales.size() - 1;
  }
  d_ = place(gemm::matrix_of(problem, Operand::d), problem.output());
  arguments_.d = d_.data;
}

gemm_check::Tensor GemmTensors::place(const gemm::GlobalMatrix& matrix, Type type) {
  const std::size_t skew = problem_.alignment < chunk_bytes ? std::max(problem_.alignment, gemm::bytes(type)) : 0;
  gemm_check::Tensor tensor = tensor_of(matrix, type, problem_.batches);
  tensor.data = memory_ == nullptr ? nullptr : memory_ + bytes_ + skew;
  bytes_ += round_up(skew + gemm::bytes_of(matrix, std::max(problem_.batches, 1)), full_alignment) + band_bytes_;
  return tensor;
}

const void* GemmTensors::add(const gemm::GlobalMatrix& matrix, Type type) {
  return read_.emplace_back(place(matrix, type)).data;
}

std::size_t detail::tensor_bytes(const gemm::Problem& problem) { return GemmTensors(problem, band_bytes).bytes(); }

std::size_t detail::reference_elements(const gemm::Problem& problem) {
  return size_of(GemmTensors(problem, band_bytes).d()) * (problem.fusion.gated ? 4 : 1);
}

void require_room(const runtime::Device& device, const gemm::Problem& problem) {
  gemm::validate(problem);
  // Checking an element of D costs about as much as 256 of its products.
  if (device.is_emulated &&
      1.0 * problem.m * problem.n * (problem.k + 256.0) * problem.batches > 1024.0 * 1024 * (1024 + 256)) {
    throw Unavailable(fmt::format(
        "The emulator verifies problems up to about 1024x1024x1024, and {} would take longer; give a smaller one.",
        gemm::describe(problem)));
  }
  constexpr double gibibyte = 1 << 30;
  const double reference = sizeof(double) * static_cast<double>(detail::reference_elements(problem));
  const double needed = (static_cast<double>(detail::tensor_bytes(problem)) + reference) / gibibyte;
  const double memory = static_cast<double>(device.memory_bytes) / gibibyte;
  if (needed <= memory) return;
  throw Unavailable(
      fmt::format("Verifying {} takes {:.1f} GiB of GPU memory and the {} has {:.1f}, so try a smaller problem.",
                  gemm::describe(problem), needed, device.name, memory));
}

}  // namespace lw::validators

namespace lw::validators::detail {

using gemm_check::Curve;
using gemm_check::Tensor;

Curve curve_of(gemm::Activation activation) {
  switch (activation) {
    case gemm::Activation::none:
      return Curve::none;
    case gemm::Activation::relu:
      return Curve::relu;
    case gemm::Activation::gelu:
      return Curve::gelu;
    case gemm::Activation::gelu_tanh:
      return Curve::gelu_tanh;
    case gemm::Activation::silu:
      return Curve::silu;
  }
  throw std::logic_error("an activation has no reference.");
}

gemm_check::SummedTensors summed_tensors_of(const gemm::Problem& problem, Operand operand,
                                            const gemm::Arguments& arguments) {
  const bool is_a = operand == Operand::a;
  const gemm::Fusion& fusion = problem.fusion;
  gemm_check::SummedTensors factor{
      .first = tensor_of(gemm::matrix_of(problem, operand, is_a ? arguments.a : arguments.b), problem.type_of(operand),
                         problem.batches),
      .count = is_a ? fusion.a_count : fusion.b_count,
      .squares_first = !(is_a ? fusion.combine_a : fusion.combine_b).empty()};
  std::ranges::copy(is_a ? arguments.more_a : arguments.more_b, factor.more);
  if (is_a ? problem.a_order == Order::col : problem.b_order == Order::row) {
    std::swap(factor.first.rows, factor.first.cols);
    std::swap(factor.first.row_stride, factor.first.col_stride);
  }
  if (problem.scaling == gemm::Scaling::tensor) return factor;
  const bool blocks = problem.scaling == gemm::Scaling::block;
  factor.scales = tensor_of(gemm::scales_of(problem, operand, is_a ? arguments.scale_a : arguments.scale_b), Type::f32,
                            problem.batches);
  if (!blocks) factor.scales.row_stride = 1;
  factor.scale_rows = blocks && !is_a ? gemm::scale_block : 1;
  factor.scale_cols = blocks ? gemm::scale_block : gemm::largest_extent;
  return factor;
}

gemm_check::EpilogueFormula formula_of(const gemm::Problem& problem, const gemm::Arguments& arguments) {
  const gemm::Fusion& fusion = problem.fusion;
  gemm_check::EpilogueFormula formula{.alpha = gain_of(problem)};
  if (!fusion.gated) formula.curve = fusion.epilogue.empty() ? curve_of(fusion.activation) : Curve::magnitude;
  const std::vector<gemm::Input> inputs = gemm::inputs_of(problem);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Tensor tensor =
        tensor_of(gemm::matrix_of(problem, inputs[i], arguments.inputs.at(i)), inputs[i].type, problem.batches);
    if (tensor.rows == 1) tensor.row_stride = 0;
    if (tensor.cols == 1) tensor.col_stride = 0;
    formula.weight[formula.terms] = static_cast<double>(i + 1);
    (i == gemm::residual_input(problem) ? formula.last : formula.term[formula.terms++]) = tensor;
  }
  if (problem.adds_c()) {
    formula.weight[formula.terms] = problem.beta;
    formula.term[formula.terms++] =
        tensor_of(gemm::matrix_of(problem, Operand::c, arguments.c), problem.output(), problem.batches);
  }
  return formula;
}

void require_known_functors(const gemm::Fusion& fusion) {
  const auto known = [&](const std::string& functor, const char* sample) {
    return functor.empty() || (functor == sample && fusion.source == sample_functors);
  };
  if (known(fusion.epilogue, sample_epilogue) && known(fusion.combine_a, sample_combiner) &&
      known(fusion.combine_b, sample_combiner)) {
    return;
  }
  throw BadInput("The verifier has no reference for a functor of your own.");
}

}  // namespace lw::validators::detail
