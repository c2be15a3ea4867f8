#include <lanewise/formats/printed_precision.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cmath>

namespace lw::formats {

double PrintedPrecision::error(double value) const {
  if (!decimals || !std::isfinite(value)) return 0;
  const double by_digits =
      value == 0 ? 0 : std::pow(10, std::floor(std::log10(std::abs(value))) + 1 - significant_digits);
  return std::max(std::pow(10, -*decimals), by_digits) / 2;
}

PrintedPrecision printed_precision(std::span<const double> values) {
  PrintedPrecision precision;
  int decimals = 0;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    const std::string text = fmt::format("{}", std::abs(value));
    std::string digits = text.substr(0, text.find('e'));
    std::erase(digits, '.');
    // The zeros that end a large number, such as a mask of -1e9, were probably never printed.
    if (std::abs(value) >= 1e6) digits.resize(std::max<std::size_t>(digits.find_last_not_of('0') + 1, 6), '0');
    const auto significant = static_cast<int>(digits.size() - digits.find_first_not_of('0'));
    precision.significant_digits = std::max(precision.significant_digits, significant);
    decimals = std::max(decimals, significant - 1 - static_cast<int>(std::floor(std::log10(std::abs(value)))));
  }
  if (decimals > 0) precision.decimals = decimals;
  return precision;
}

}  // namespace lw::formats
