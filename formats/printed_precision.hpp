// How much of a number was lost when it was printed.
#pragma once

#include <optional>
#include <span>

#include <lanewise/formats/array.hpp>

namespace lw::formats {

/// The most that any of a file's values was printed with.
struct PrintedPrecision {
  std::optional<int> decimals;  ///< Unset where the values are exact.
  int significant_digits = 0;

  /// How far printing can have moved `value`.
  [[nodiscard]] double error(double value) const;
};

/// From the shortest text of each value. Whole numbers count as exact.
PrintedPrecision printed_precision(std::span<const double> values);

}  // namespace lw::formats
