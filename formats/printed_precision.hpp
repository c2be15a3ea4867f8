// How much of a number was lost when it was printed.
#pragma once

#include <filesystem>
#include <optional>
#include <span>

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

/// Whether the matrix at `path` was printed, and so may have been rounded. A pipe cannot be read twice, so there its
/// name decides; `read_array_file` knows for certain.
bool is_printed(const std::filesystem::path& path);

}  // namespace lw::formats
