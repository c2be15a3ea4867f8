// Which products share a block. The plain and the fast paths both follow this.
#pragma once

#include <algorithm>
#include <array>

#include <lanewise/reference/numerics.hpp>

namespace lw::reference::detail {

inline constexpr int most_products = 256;

struct Schedule {
  std::array<int, most_products> order;  ///< Stored indices, in the order in which they are used.
  std::array<int, most_products> ends;   ///< Where in `order` each block ends.
  int blocks = 0;

  // NOLINTNEXTLINE(*-member-init): this runs once an instruction, and what is read has been written.
  Schedule(const Numerics& numerics, int products) {
    const int run = numerics.interleave;
    int used = 0;
    for (int pass = 0; pass < (run == 0 ? 1 : 2); ++pass) {
      const int first = used;
      for (int i = 0; i < products; ++i) {
        if (run == 0 || i / run % 2 == pass) order[used++] = i;
      }
      for (int start = first; start < used; start = ends[blocks++]) {
        ends[blocks] = start + std::min(numerics.block_size, used - start);
      }
    }
  }

  [[nodiscard]] int begin(int block) const { return block == 0 ? 0 : ends[block - 1]; }
};

}  // namespace lw::reference::detail
