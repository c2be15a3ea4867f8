#include <lanewise/gemm/problem.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include <lanewise/fragments/shared_tile.cuh>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::gemm {
namespace {

int element_bytes(const Problem& problem) { return bits(problem.type) / 8; }

std::int64_t leading_dimension(const Problem& problem, Operand operand) {
  if (operand == Operand::a) return problem.lda;
  return operand == Operand::b ? problem.ldb : problem.ldd;
}

GlobalMatrix extents_of(const Problem& problem, Operand operand) {
  const auto oriented = [](int rows, int cols, Order order) {
    return order == Order::row ? GlobalMatrix{.lines = rows, .line_elements = cols}
                               : GlobalMatrix{.lines = cols, .line_elements = rows};
  };
  if (operand == Operand::a) return oriented(problem.m, problem.k, problem.a_order);
  if (operand == Operand::b) return oriented(problem.k, problem.n, problem.b_order);
  return oriented(problem.m, problem.n, Order::row);
}

}  // namespace

void validate(const Problem& problem) {
  if (!is_half(problem.type)) throw BadInput(fmt::format("The GEMM takes bf16 or f16, not {}.", name(problem.type)));
  if (std::min({problem.m, problem.n, problem.k}) < 0 || std::max({problem.m, problem.n, problem.k}) > largest_extent) {
    throw BadInput(fmt::format("m, n and k must each be from 0 to {}, but the shape is {}x{}x{}.", largest_extent,
                               problem.m, problem.n, problem.k));
  }
  if (problem.alignment < element_bytes(problem) || !std::has_single_bit(static_cast<unsigned>(problem.alignment))) {
    throw BadInput(fmt::format("The alignment must be a power of two from {} bytes up, not {}.", element_bytes(problem),
                               problem.alignment));
  }
  for (const Operand operand : {Operand::a, Operand::b, Operand::d}) {
    const std::int64_t given = leading_dimension(problem, operand);
    const int least = extents_of(problem, operand).line_elements;
    if (given != 0 && (given < least || given > largest_extent)) {
      throw BadInput(fmt::format("ld{} is {}, but it must be from {} to {}, or 0 for no gap.", name(operand), given,
                                 least, largest_extent));
    }
  }
}

void set_layout(Problem& problem, std::string_view letters) {
  if (letters.size() != 2 || letters.find_first_not_of("tn") != std::string_view::npos) {
    throw BadInput(fmt::format("'{}' is not a layout; use tn, nn, nt or tt.", letters));
  }
  problem.a_order = letters[0] == 't' ? Order::row : Order::col;
  problem.b_order = letters[1] == 't' ? Order::row : Order::col;
}

std::string layout_name(Order a_order, Order b_order) {
  return {a_order == Order::row ? 't' : 'n', b_order == Order::row ? 't' : 'n'};
}

GlobalMatrix matrix_of(const Problem& problem, Operand operand, const void* data) {
  GlobalMatrix matrix = extents_of(problem, operand);
  matrix.data = const_cast<void*>(data);
  matrix.pitch_bytes =
      std::max<std::int64_t>(leading_dimension(problem, operand), matrix.line_elements) * element_bytes(problem);
  return matrix;
}

std::size_t bytes_of(const GlobalMatrix& matrix) { return static_cast<std::size_t>(matrix.lines * matrix.pitch_bytes); }

bool is_aligned(const Problem& problem, Operand operand) {
  const GlobalMatrix matrix = matrix_of(problem, operand);
  return problem.alignment >= chunk_bytes && matrix.pitch_bytes % chunk_bytes == 0 &&
         matrix.line_elements * element_bytes(problem) % chunk_bytes == 0;
}

}  // namespace lw::gemm
