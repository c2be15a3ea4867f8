#include <lanewise/validators/kernel_check/number_comparison.hpp>

#include <fmt/core.h>
#include <algorithm>

namespace lw::validators::kernel_check {

formats::Comparison compare_numbers(const emulator::Buffer& got, std::span<const double> expected, int row, int col,
                                    const std::vector<bool>& wrong) {
  formats::Comparison comparison{got.name};
  const int left = col / 4 * 4;
  const int right = std::min(left + 6, got.cols);
  for (int c = left; c < right; ++c) comparison.column_names.push_back(fmt::format("col {}", c));
  for (int r = row; r < std::min(row + 4, got.rows); ++r) {
    comparison.row_names.push_back(fmt::format("row {}", r));
    for (int c = left; c < right; ++c) {
      const std::size_t at = std::size_t{1} * r * got.cols + c;
      comparison.got.push_back(fmt::format("{:.6g}", got.value(r, c)));
      comparison.expected.push_back(fmt::format("{:.6g}", expected[at]));
      comparison.wrong.push_back(wrong[at]);
    }
  }
  return comparison;
}

}  // namespace lw::validators::kernel_check
