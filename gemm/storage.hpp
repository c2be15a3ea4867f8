#pragma once

#include <algorithm>

#include <lanewise/gemm/problem.hpp>

namespace lw::gemm::detail {

inline constexpr Operand operands[] = {Operand::a, Operand::b, Operand::c, Operand::d};

/// A tensor as the caller described it.
struct Storage {
  int lines = 0;
  int line_elements = 0;
  Type type = Type::none;
  std::int64_t ld = 0;
  std::int64_t stride = packed;

  [[nodiscard]] std::int64_t pitch() const { return std::max<std::int64_t>(ld, line_elements); }
};

Storage storage_of(const Problem& problem, Operand operand);
Storage storage_of(const Problem& problem, const Input& input);

}  // namespace lw::gemm::detail
