// Where a problem's tensors lie in memory.
#include <lanewise/gemm/storage.hpp>

#include <utility>

namespace lw::gemm {
namespace {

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

}  // namespace lw::gemm
