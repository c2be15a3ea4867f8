// The numbers that a user brings, and how precisely they are known.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include <lanewise/arrays/array.hpp>
#include <lanewise/debug/findings/accuracy.hpp>
#include <lanewise/fragments/layouts.cuh>

namespace lw::debug::diagnose {

struct Matrix {
  int rows = 0;
  int cols = 0;
  std::vector<double> values;
  arrays::PrintedPrecision precision;

  [[nodiscard]] double operator()(int row, int col) const { return values[index(row, col)]; }
  [[nodiscard]] std::size_t index(int row, int col) const { return static_cast<std::size_t>(row) * cols + col; }
};

struct UserNumbers {
  Matrix actual;
  Matrix expected;  ///< As given, or else a x b + c.
  std::optional<Form> form;
  std::optional<Matrix> a;  ///< With b, or neither.
  std::optional<Matrix> b;
  std::optional<Matrix> c;
  std::optional<Layout> layout;  ///< Of D, where it is one instruction's.
  /// If `expected` was computed here, the root of the sum of the squares of each element's terms.
  std::vector<double> term_sizes;
  Tolerance tolerance;
};

/// Sets `expected` to a x b + c, and `term_sizes`.
void expect_product(UserNumbers& numbers, const Matrix& a, const Matrix& b);

/// All but `actual` may be empty.
struct Paths {
  std::filesystem::path actual;
  std::filesystem::path expected;
  std::filesystem::path a;
  std::filesystem::path b;
  std::filesystem::path c;
};

/// `actual` is a matrix or a per-lane dump. Throws BadInput if the files do not fit together.
UserNumbers read_numbers(const Paths& paths, const std::optional<Form>& form);

}  // namespace lw::debug::diagnose
