#include <lanewise/validators/gemm_formula.hpp>

#include <algorithm>
#include <stdexcept>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/validators/gemm_magnitudes.hpp>
#include <lanewise/validators/gemm_samples.hpp>
#include <lanewise/validators/gemm_tensors.hpp>

namespace lw::validators::detail {
namespace {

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

}  // namespace

gemm_check::Factor factor_of(const gemm::Problem& problem, Operand operand, const gemm::Arguments& arguments) {
  const bool is_a = operand == Operand::a;
  const gemm::Fusion& fusion = problem.fusion;
  gemm_check::Factor factor{.first = tensor_of(gemm::matrix_of(problem, operand, is_a ? arguments.a : arguments.b),
                                               problem.type, problem.batches),
                            .count = is_a ? fusion.a_count : fusion.b_count,
                            .squares_first = !(is_a ? fusion.combine_a : fusion.combine_b).empty()};
  std::ranges::copy(is_a ? arguments.more_a : arguments.more_b, factor.more);
  if (is_a ? problem.a_order == Order::col : problem.b_order == Order::row) {
    std::swap(factor.first.rows, factor.first.cols);
    std::swap(factor.first.row_stride, factor.first.col_stride);
  }
  return factor;
}

gemm_check::Formula formula_of(const gemm::Problem& problem, const gemm::Arguments& arguments) {
  const gemm::Fusion& fusion = problem.fusion;
  gemm_check::Formula formula{.alpha = gain_of(problem)};
  formula.curve = fusion.epilogue.empty() ? curve_of(fusion.activation) : Curve::magnitude;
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
