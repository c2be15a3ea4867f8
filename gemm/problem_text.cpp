// A problem, to and from words.
#include <fmt/core.h>

#include <algorithm>

#include <lanewise/formats/gemm_marks.hpp>
#include <lanewise/gemm/names.hpp>
#include <lanewise/gemm/storage.hpp>

namespace lw::gemm {
namespace {

template <class... Values>
std::string part(fmt::format_string<const Values&...> pattern, const Values&... values) {
  return formats::detail_mark + fmt::format(pattern, values...);
}

std::string describe(const Fusion& fusion) {
  std::string text;
  if (fusion.bias) text += part("bias");
  if (fusion.activation != Activation::none) text += part("{}", name(fusion.activation));
  if (fusion.residual) text += part("residual");
  if (!fusion.epilogue.empty()) text += part("{} of {} inputs", fusion.epilogue, fusion.inputs.size());
  const auto combined = [&](const char* operand, int count, const std::string& functor) {
    if (count == 1 && functor.empty()) return;
    text += part("{} = {} of {}", operand, functor.empty() ? "sum" : functor, count);
  };
  combined("A", fusion.a_count, fusion.combine_a);
  combined("B", fusion.b_count, fusion.combine_b);
  return text;
}

}  // namespace

const char* name(Activation activation) {
  switch (activation) {
    case Activation::none:
      return "none";
    case Activation::relu:
      return "relu";
    case Activation::gelu:
      return "gelu";
    case Activation::gelu_tanh:
      return "gelu_tanh";
    case Activation::silu:
      return "silu";
  }
  return "";
}

void set_layout(Problem& problem, std::string_view letters) {
  if (std::ranges::count(formats::gemm_layout_names, letters) == 0) {
    throw BadInput(fmt::format("'{}' is not a layout; use {}.", letters, lw::alternatives(formats::gemm_layout_names)));
  }
  problem.a_order = letters[0] == 't' ? Order::row : Order::col;
  problem.b_order = letters[1] == 't' ? Order::row : Order::col;
}

std::string layout_name(Order a_order, Order b_order) {
  return {a_order == Order::row ? 't' : 'n', b_order == Order::row ? 't' : 'n'};
}

std::string describe(const Problem& problem) {
  std::string text = fmt::format("{}x{}x{} {} {}", problem.m, problem.n, problem.k, name(problem.type),
                                 layout_name(problem.a_order, problem.b_order));
  if (problem.output() != problem.type) text += formats::output_mark + std::string(name(problem.output()));
  if (problem.batches != 1) text += part("{} batches", problem.batches);
  for (const Operand operand : detail::operands) {
    const detail::Storage storage = detail::storage_of(problem, operand);
    if (storage.ld != 0) text += part("ld{} {}", name(operand), storage.ld);
    if (storage.stride != packed) text += part("stride_{} {}", name(operand), storage.stride);
  }
  if (problem.alignment < Problem{}.alignment) text += part("alignment {}", problem.alignment);
  if (problem.alpha != 1) text += part("alpha {}", problem.alpha);
  if (problem.adds_c()) text += part("beta {}", problem.beta);
  if (problem.scaled) text += part("scaled");
  return text + describe(problem.fusion);
}

}  // namespace lw::gemm
