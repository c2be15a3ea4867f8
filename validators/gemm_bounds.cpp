#include <lanewise/validators/gemm_bounds.hpp>

#include <algorithm>
#include <cmath>

#include <lanewise/ptx_atoms/h100.cuh>
#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/ptx_atoms/sm_limits.cuh>
#include <lanewise/reference/rows.hpp>

namespace lw::validators {
namespace {

using detail::deviation_of;
using detail::gain_of;

/// The deviation of one product of normal inputs.
double product_deviation(const gemm::Problem& problem) {
  const auto variance = [&](int count, const std::string& functor) {
    return std::pow(deviation_of(problem.type), 2) * (count + (functor.empty() ? 0 : 1));
  };
  const gemm::Fusion& fusion = problem.fusion;
  return std::sqrt(variance(fusion.a_count, fusion.combine_a) * variance(fusion.b_count, fusion.combine_b));
}

/// What summing may cost. Partial sums of normal products stay well within 8·sqrt(k) deviations.
double summing_error(const gemm::Problem& problem) {
  if (problem.type == Type::s8) return 0;
  const double largest = 8 * std::sqrt(problem.k) * product_deviation(problem);
  // Each instruction truncates or rounds the sum once. Eight more such steps cover short sums, in which one product
  // can be that large, and adding up the parts of a split k. The f64 reference errs as much as an f64 kernel.
  if (problem.type == Type::f64) return (problem.k + 8) * std::ldexp(largest, -52);
  if (problem.type == Type::f32) return (problem.k + 8) * std::ldexp(largest, -24);
  const int steps = ceil_div(problem.k, gemm::slice_bytes / gemm::bytes(problem.type)) + 8;
  const double in_f32 = steps * std::ldexp(largest, -23);
  if (!is_fp8(problem.type)) return in_f32;
  // Between promotions each fp8 product is cut short, towards zero, so those errors add at random, to within 8 cuts.
  const int kept_bits = reference::numerics_for(parse_form("m64n8k32.e4m3"), h100_arch).alignment_bits;
  return in_f32 + 8 * std::ldexp(largest, -kept_bits);
}

/// The bound, given the error of the sum. No activation's slope is above 1.13.
GemmErrorBound bound_after(const gemm::Problem& problem, double sum_error) {
  const Type out = problem.output();
  const double gain = std::abs(gain_of(problem));
  const auto inputs = static_cast<double>(gemm::inputs_of(problem).size());
  const double largest_term = 8 * (gain * std::sqrt(problem.k) * std::max(product_deviation(problem), 2.0) +
                                   std::abs(problem.beta) + inputs * inputs);
  const bool computes = gain != 1 || problem.adds_c() || problem.fusion != gemm::Fusion{} || problem.type == Type::s8;
  const int precision = is_one_of(out, Type::f64, Type::s32) ? 52 : 23;
  const double epilogue = computes ? (4 + inputs) * std::ldexp(largest_term, -precision) : 0;
  const double last_place = out == Type::s32 ? 0.5 : out == Type::f16 ? 0x1p-25 : 0;
  return {.relative = out == Type::s32 ? 0 : std::ldexp(1, -1 - info(out).fraction_bits),
          .absolute = (problem.fusion.activation == gemm::Activation::none ? 1 : 1.13) * gain * sum_error + epilogue +
                      last_place};
}

}  // namespace

GemmErrorBound detail::integer_bound(const gemm::Problem& problem) {
  const auto is_short = [](double x) { return std::abs(x) <= 8 && x * 8 == std::round(x * 8); };
  const bool exact = is_short(gain_of(problem)) && is_short(problem.beta) &&
                     is_one_of(problem.fusion.activation, gemm::Activation::none, gemm::Activation::relu);
  return exact ? GemmErrorBound{} : bound_after(problem, 0);
}

GemmErrorBound gemm_error_bound(const gemm::Problem& problem) { return bound_after(problem, summing_error(problem)); }

}  // namespace lw::validators
