// Lists of whole numbers, for messages.
#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <string_view>

namespace lw::formats {

struct Ranges {
  std::string text;
  std::size_t left_out = 0;  ///< How many numbers came after the last run that is shown.
};

/// "0-3, 7, 9-10", where `dash` is "-".
inline Ranges as_ranges(std::span<const int> numbers, std::string_view dash,
                        std::size_t most_runs = std::numeric_limits<std::size_t>::max()) {
  std::string text;
  std::size_t first = 0;
  for (std::size_t last = 0, runs = 0; first < numbers.size() && runs < most_runs; first = ++last, ++runs) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text.append(runs == 0 ? "" : ", ").append(std::to_string(numbers[first]));
    if (last != first) text.append(dash).append(std::to_string(numbers[last]));
  }
  return {text, numbers.size() - first};
}

}  // namespace lw::formats
