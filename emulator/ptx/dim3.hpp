// Sizes of grids, blocks and clusters, and places in them.
#pragma once

#include <fmt/core.h>
#include <array>
#include <string>

namespace lw::emulator {

using Dim3 = std::array<int, 3>;
inline long long volume(const Dim3& size) { return 1LL * size[0] * size[1] * size[2]; }

/// The place that is `index` steps from the first, with x changing fastest.
inline Dim3 unflatten(long long index, const Dim3& size) {
  return {static_cast<int>(index % size[0]), static_cast<int>(index / size[0] % size[1]),
          static_cast<int>(index / size[0] / size[1])};
}

/// "2,2,1".
inline std::string dim3_text(const Dim3& size) { return fmt::format("{},{},{}", size[0], size[1], size[2]); }

}  // namespace lw::emulator
