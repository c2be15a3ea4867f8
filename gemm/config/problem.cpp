#include <lanewise/gemm/config/problem.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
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
  return oriented(problem.m, problem.d_cols(), Order::row, problem.ldd, problem.stride_d);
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

GlobalMatrix scales_of(const Problem& problem, Operand operand, const void* data) {
  if (problem.scaling == Scaling::tensor) return {};
  const bool is_a = operand == Operand::a;
  const int blocks = ceil_div(problem.k, scale_block);
  const Coord size = problem.scaling == Scaling::block
                         ? Coord{is_a ? problem.m : ceil_div(problem.n, scale_block), blocks}
                         : Coord{is_a ? problem.m : 1, is_a ? 1 : problem.n};
  return placed({size.row, size.col, Type::f32, 0, storage_of(problem, operand).stride == 0 ? 0 : packed},
                problem.batches, data);
}

GlobalMatrix sparse_values(const Problem& problem, const void* data) {
  return placed({problem.n, round_up(problem.k, sparse_padding) / 2, problem.type}, 1, data);
}

Problem as_multiplied(Problem problem) {
  if (!std::exchange(problem.f32tc, false)) return problem;
  const long long k = 1LL * split_planes * round_up(problem.k, split_plane_step);
  if (problem.k < least_split_k || k > largest_extent) return problem;
  problem.out = problem.output();
  problem.type = Type::f16;
  problem.k = static_cast<int>(k);
  problem.a_order = Order::row;
  problem.b_order = Order::col;
  problem.lda = problem.ldb = 0;
  for (std::int64_t* stride : {&problem.stride_a, &problem.stride_b}) *stride = *stride == 0 ? 0 : packed;
  problem.scaling = Scaling::split;
  return problem;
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

bool batches_stack(const Problem& problem, Operand operand) {
  const GlobalMatrix matrix = matrix_of(problem, operand);
  if (matrix.batch_bytes == 0 || matrix.pitch_bytes == 0) return true;
  return matrix.batch_bytes % matrix.pitch_bytes == 0 &&
         bytes_of(matrix, problem.batches) / matrix.pitch_bytes <= largest_extent;
}

bool suits_tma_store(const Problem& problem) {
  return is_aligned(problem, Operand::d) && batches_stack(problem, Operand::d);
}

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

void require(bool holds, const char* sentence) {
  if (!holds) throw BadInput(sentence);
}

void validate_kinds(const Problem& problem) {
  const Fusion& fusion = problem.fusion;
  const bool fp8 = is_fp8(problem.type);
  const bool blocks = problem.scaling == Scaling::block;
  require(problem.type_of(Operand::b) == problem.type || (fp8 && is_fp8(problem.b_type)),
          "A and B may differ in type only if both are fp8.");
  require(std::ranges::count(scalings, problem.scaling) > 0, "Scales are by tensor, row or block.");
  require(!blocks || fp8, "Block scales are for e4m3 and e5m2; use row scales.");
  require(problem.scaling == Scaling::tensor || !fusion.combines(), "Combined tensors take no row or block scales.");
  if (problem.f32tc) {
    require(problem.type == Type::f32, "f32tc is a way to multiply f32, so set the type to that.");
    require(!problem.scaled && problem.scaling == Scaling::tensor, "f32tc takes no scales; use alpha, or f32.");
    require(!problem.invariant, "f32tc looks at every row to choose its arithmetic, so it is not invariant; use f32.");
  }
  if (problem.sparse) {
    require(is_half(problem.type) || fp8, "Sparse weights must be bf16, f16, e4m3 or e5m2.");
    require(problem.batches <= 1, "A sparse GEMM has one B, so fold the batches into m.");
    require(!blocks && !fusion.gated && !fusion.combines(),
            "Sparse weights cannot be gated, combined or block-scaled.");
  }
  if (fusion.gated) {
    require(is_half(problem.type) || fp8 || problem.type == Type::tf32, "A gated GEMM takes bf16, f16, tf32 or fp8.");
    require(problem.n % 2 == 0 && problem.k > 0,
            "A gated GEMM needs an even n, for gate and up, and a k of 1 or more.");
    require(!problem.adds_c() && !fusion.residual && fusion.epilogue.empty() && !fusion.combines() && !blocks,
            "A gated GEMM takes alpha, a bias, and tensor or row scales, but no C, residual, functor or block scales.");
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
  validate_kinds(problem);
  if (!is_extent(problem.m) || !is_extent(problem.n) || !is_extent(problem.k)) {
    throw BadInput(fmt::format("m, n and k must each be from 0 to {}, but the shape is {}x{}x{}.", largest_extent,
                               problem.m, problem.n, problem.k));
  }
  checked_extent(problem.batches);
  if (!std::isfinite(problem.alpha) || !std::isfinite(problem.beta)) throw BadInput("alpha and beta must be finite.");
  if (finish_type(problem.output()) == Type::f32 &&
      std::max(std::abs(problem.alpha), std::abs(problem.beta)) > std::numeric_limits<float>::max())
    throw BadInput("alpha and beta are applied in f32 unless D is f64 or s32, so keep them within 3.4e38.");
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
  if (fusion.gated) text += part("gated");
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

std::vector<std::string> dtype_names() {
  std::vector<std::string> names = names_of(input_types);
  names.push_back(dtype_name({.f32tc = true}));
  return names;
}

void set_dtype(Problem& problem, std::string_view dtype) {
  if (std::ranges::count(dtype_names(), dtype) == 0)
    throw BadInput(fmt::format("'{}' is not one of {}.", dtype, lw::alternatives(dtype_names())));
  problem.f32tc = dtype == dtype_names().back();
  problem.type = problem.f32tc ? Type::f32 : named(input_types, std::string(dtype));
}

std::string dtype_name(const Problem& problem) { return problem.f32tc ? "f32tc" : name(problem.type); }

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
  std::string text = fmt::format("{}x{}x{} {} {}", problem.m, problem.n, problem.k, dtype_name(problem),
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
  if (problem.type_of(Operand::b) != problem.type) text += part("B in {}", name(problem.b_type));
  if (problem.scaling != Scaling::tensor) text += part("{} scales", name(problem.scaling));
  if (problem.scaled && problem.scaling == Scaling::tensor) text += part("scaled");
  if (problem.sparse) text += part("sparse");
  if (problem.invariant) text += part("invariant");
  return text + describe(problem.fusion);
}

}  // namespace lw::gemm
