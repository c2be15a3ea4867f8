// Probes carry numbers one binary digit a trial.
#pragma once

#include <bit>

namespace lw::validators::detail {

/// How many binary digits the numbers below `count` have.
constexpr int digits(int count) { return static_cast<int>(std::bit_width(static_cast<unsigned>(count - 1))); }

constexpr bool has_digit(int number, int digit) { return (number >> digit & 1) != 0; }

}  // namespace lw::validators::detail
