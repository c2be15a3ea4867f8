#include <lanewise/gemm/config/problem.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include <lanewise/gemm/config/rules.cuh>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::gemm {
namespace {

// Where a problem's tensors lie in memory.

using detail::Storage;
using detail::storage_of;

GlobalMatrix placed(const Storage& storage, int batches, const void* data) {
  const std::int64_t stride = storage.stride == packed ? storage.lines * storage.pitch() : storage.stride;
  return {const_cast<void*>(data), storage.pitch() * bytes(storage.type), storage.lines, storage.line_elements,
          batches > 1 ? stride * bytes(storage.type) : 0};
}

}  // namespace

Storage detail::storage_of(const Problem& problem, Operand operand) {
  const auto oriented = [&](int rows, int cols, Order order, std::int64_t ld, std::int64_t stride) {
    if (order == Order::col) std::swap(rows, cols);
    return Storage{rows, cols, problem.type_of(operand), ld, stride};
  };
  if (operand == Operand::a) return oriented(problem.m, problem.k, problem.a_order, problem.lda, problem.stride_a);
  if (operand == Operand::b) return oriented(problem.k, problem.n, problem.b_order, problem.ldb, problem.stride_b);
  if (operand == Operand::c) return oriented(problem.m, problem.n, Order::row, problem.ldc, problem.stride_c);
  return oriented(problem.m, problem.n, Order::row, problem.ldd, problem.stride_d);
}

Storage detail::storage_of(const Problem& problem, const Input& input) {
  return {is_one_of(input.spread, Spread::matrix, Spread::per_row) ? problem.m : 1,
          is_one_of(input.spread, Spread::matrix, Spread::per_column) ? problem.n : 1, input.type,
          input.spread == Spread::matrix ? input.ld : 0, input.stride};
}

std::optional<std::size_t> bias_input(const Problem& problem) {
  return problem.fusion.bias ? std::optional(problem.fusion.inputs.size()) : std::nullopt;
}

std::optional<std::size_t> residual_input(const Problem& problem) {
  if (!problem.fusion.residual) return std::nullopt;
  return problem.fusion.inputs.size() + (problem.fusion.bias ? 1 : 0);
}

std::vector<Input> inputs_of(const Problem& problem) {
  std::vector<Input> inputs = problem.fusion.inputs;
  inputs.resize(inputs.size() + int{problem.fusion.bias} + int{problem.fusion.residual});
  if (const auto at = bias_input(problem)) inputs[*at] = {.spread = Spread::per_column, .stride = 0};
  if (const auto at = residual_input(problem)) inputs[*at] = {.ld = problem.ldd, .stride = problem.stride_d};
  for (Input& input : inputs) {
    if (input.type == Type::none) input.type = problem.output();
  }
  return inputs;
}

GlobalMatrix matrix_of(const Problem& problem, Operand operand, const void* data) {
  return placed(storage_of(problem, operand), problem.batches, data);
}

GlobalMatrix matrix_of(const Problem& problem, const Input& input, const void* data) {
  return placed(storage_of(problem, input), problem.batches, data);
}

std::size_t bytes_of(const GlobalMatrix& matrix, int batches) {
  if (batches == 0) return 0;
  return static_cast<std::size_t>((batches - 1) * matrix.batch_bytes + matrix.lines * matrix.pitch_bytes);
}

bool lines_start_aligned(const Problem& problem, Operand operand, int piece_bytes) {
  const GlobalMatrix matrix = matrix_of(problem, operand);
  return (std::max(problem.alignment, bytes(problem.type_of(operand))) | matrix.pitch_bytes | matrix.batch_bytes) %
             piece_bytes ==
         0;
}

bool is_aligned(const Problem& problem, Operand operand, int piece_bytes) {
  const long long line_bytes = 1LL * storage_of(problem, operand).line_elements * bytes(problem.type_of(operand));
  return lines_start_aligned(problem, operand, piece_bytes) && line_bytes % piece_bytes == 0;
}

bool suits_tma_store(const Problem& problem) { return problem.batches <= 1 && is_aligned(problem, Operand::d); }

bool batches_are_apart(std::int64_t batches, std::int64_t stride, std::int64_t rows, std::int64_t cols,
                       std::int64_t ld) {
  const bool stacked = stride >= (rows - 1) * ld + cols;
  const bool side_by_side = stride >= cols && stride * (batches - 1) + cols <= ld;
  return batches < 2 || stacked || side_by_side;
}

namespace {

// Which problems make sense.

bool is_extent(std::int64_t value) { return value >= 0 && value <= largest_extent; }

void validate(const Storage& storage, int batches, const std::string& what) {
  if (storage.ld != 0 && (storage.ld < storage.line_elements || storage.ld > largest_extent)) {
    throw BadInput(fmt::format("ld{} is {}, but it must be from {} to {}, or 0 for no gap.", what, storage.ld,
                               storage.line_elements, largest_extent));
  }
  const double matrix = static_cast<double>(storage.lines) * static_cast<double>(storage.pitch());
  if (storage.stride < packed ||
      std::max(matrix, static_cast<double>(storage.stride)) * std::max(batches, 1) > 0x1p48) {
    throw BadInput(fmt::format("Tensor {} must span at most 2^48 elements, with a batch stride of 0 or more.", what));
  }
}

void require_separate_outputs(const Problem& problem) {
  const Storage d = storage_of(problem, Operand::d);
  if (problem.batches < 2 || !problem.has_output() || d.stride == packed) return;
  if (!batches_are_apart(problem.batches, d.stride, d.lines, d.line_elements, d.pitch())) {
    throw BadInput(fmt::format("With a stride of {} the batches of D would overlap; use at least {}.", d.stride,
                               d.lines * d.pitch()));
  }
}

void validate(const Fusion& fusion) {
  const bool ready_made = fusion.bias || fusion.residual || fusion.activation != Activation::none;
  if (ready_made && !fusion.epilogue.empty()) {
    throw BadInput("An epilogue of your own replaces the bias, activation and residual, so put them in your functor.");
  }
  if (fusion.epilogue.empty() && !fusion.inputs.empty()) throw BadInput("Inputs need an epilogue that reads them.");
  if (fusion.inputs.size() > most_inputs) {
    throw BadInput(fmt::format("An epilogue reads at most {} inputs, not {}.", most_inputs, fusion.inputs.size()));
  }
  if (std::min(fusion.a_count, fusion.b_count) < 1 || std::max(fusion.a_count, fusion.b_count) > most_combined) {
    throw BadInput(fmt::format("A and B are each made of 1 to {} tensors, not {} and {}.", most_combined,
                               fusion.a_count, fusion.b_count));
  }
}

void validate_types(const Problem& problem) {
  if (!is_input(problem.type)) {
    throw BadInput(fmt::format("The GEMM takes {}, not {}.", alternatives(input_types), name(problem.type)));
  }
  if (!gives(problem.type, problem.output())) {
    throw BadInput(fmt::format("{} inputs cannot give a D of {}; use {}.", name(problem.type), name(problem.out),
                               name(usual_output(problem.type))));
  }
  if (problem.fusion.combines() && !takes(PipelineKind::registers, problem.type)) {
    throw BadInput(fmt::format("Only f16 and bf16 tensors can be combined on load, not {}.", name(problem.type)));
  }
  for (const Input& input : inputs_of(problem)) {
    if (std::ranges::count(output_types, input.type) == 0) {
      throw BadInput(fmt::format("An epilogue reads {}, not {}.", alternatives(output_types), name(input.type)));
    }
  }
}

}  // namespace

int checked_extent(std::int64_t value) {
  if (!is_extent(value)) {
    throw BadInput(fmt::format("m, n, k and batches must each be from 0 to {}, not {}.", largest_extent, value));
  }
  return static_cast<int>(value);
}

void validate(const Problem& problem) {
  validate(problem.fusion);
  validate_types(problem);
  if (!is_extent(problem.m) || !is_extent(problem.n) || !is_extent(problem.k)) {
    throw BadInput(fmt::format("m, n and k must each be from 0 to {}, but the shape is {}x{}x{}.", largest_extent,
                               problem.m, problem.n, problem.k));
  }
  checked_extent(problem.batches);
  if (!std::isfinite(problem.alpha) || !std::isfinite(problem.beta)) throw BadInput("alpha and beta must be finite.");
  if (problem.alignment < 1 || !std::has_single_bit(static_cast<unsigned>(problem.alignment))) {
    throw BadInput(fmt::format("The alignment must be a power of two, not {}.", problem.alignment));
  }
  for (const Operand operand : detail::operands) validate(storage_of(problem, operand), problem.batches, name(operand));
  for (const Input& input : inputs_of(problem)) validate(storage_of(problem, input), problem.batches, "input");
  require_separate_outputs(problem);
}

namespace {

// A problem, to and from words.

template <class... Values>
std::string part(fmt::format_string<const Values&...> pattern, const Values&... values) {
  return detail_mark + fmt::format(pattern, values...);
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
  if (std::ranges::count(gemm_layout_names, letters) == 0) {
    throw BadInput(fmt::format("'{}' is not a layout; use {}.", letters, lw::alternatives(gemm_layout_names)));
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
  if (problem.output() != problem.type) text += output_mark + std::string(name(problem.output()));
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
