// The strides that best explain which offsets meet in some dot products.
#pragma once

#include <lanewise/debug/judge/dots.hpp>

namespace lw::debug::detail {

/// Where an operand lies. Its lines are the rows of A, or the columns of B.
struct OperandStrides {
  std::int64_t start = 0;
  std::int64_t ld = 1;
  bool is_k_contiguous = true;
  std::int64_t batch_stride = 0;

  /// The line and the k of an offset, which are negative before the start.
  [[nodiscard]] Dot::Pair place_of(std::int64_t offset, std::int64_t batch) const;
};

/// A product whose D is row-major, which the transposed product makes of any other.
struct Strides {
  struct Place {
    std::int64_t batch = 0;
    Dot::Pair lines{};  ///< For each operand, the one that this result needs.
  };

  std::array<OperandStrides, 2> operands;
  int row_operand = 0;  ///< The one whose lines follow D's rows.
  std::int64_t start = 0;
  std::int64_t ld = 1;
  std::int64_t batch_stride = 0;  ///< 0 without batches.

  [[nodiscard]] Place place_of(std::int64_t offset) const;
};

/// The shares of some dots' terms that agree with strides.
struct Agreement {
  double whole = 0;
  std::array<double, 2> lines{};  ///< Whose factor from that operand is on the right line.
  double pairs = 0;               ///< That are right for some one result, if perhaps another.
  std::int64_t depth = 0;         ///< The k that the agreeing terms reach,
  Dot::Pair reaches{};            ///< and that each operand's factors on the right line do.
};

Agreement agreement(const Strides& strides, std::span<const Dot> dots);

/// `sizes` are those of the operands' buffers, and `words` may hold leading dimensions. Unset if nothing fits in them.
std::optional<Strides> best_strides(Dots& all, std::span<const Dot> sample, Dot::Pair sizes,
                                    std::span<const std::int64_t> words);

/// The value that occurs most often, or 0 if there are none.
std::int64_t commonest(std::vector<std::int64_t> values);

}  // namespace lw::debug::detail
