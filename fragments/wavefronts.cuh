// Shared-memory bank conflicts: how many wavefronts one warp's access takes.
#pragma once

#include <lanewise/fragments/shared_tile.cuh>

namespace lw {

inline constexpr int bank_count = 32;
inline constexpr int bank_bytes = 4;
/// What one wavefront can carry: a word from each bank.
inline constexpr int wavefront_bytes = bank_count * bank_bytes;

/// `matrix` is ldmatrix or stmatrix, transposed or not. cp.async writes shared memory as a store does.
enum class AccessKind : unsigned char { load, store, matrix };

/// One instruction of one warp.
struct WarpAccess {
  AccessKind kind = AccessKind::load;
  int bytes = bank_bytes;        ///< For each lane: 1, 2, 4, 8 or 16. A matrix row is 16.
  Word active = ~Word{0};        ///< A bit for each lane that takes part: 8 lanes for each matrix.
  int address[warp_lanes] = {};  ///< Multiples of `bytes`.

  [[nodiscard]] LW_HD constexpr bool is_active(int lane) const { return (active >> lane & 1) != 0; }
};

namespace detail {

LW_HD constexpr bool partners_agree(const WarpAccess& access, int distance) {
  for (int lane = 0; lane < warp_lanes; ++lane) {
    const int partner = lane ^ distance;
    if (access.is_active(lane) && access.is_active(partner) && access.address[lane] != access.address[partner]) {
      return false;
    }
  }
  return true;
}

}  // namespace detail

/// A wide access is served in phases of this many consecutive lanes, and lanes conflict only within a phase.
LW_HD constexpr int lanes_per_phase(const WarpAccess& access) {
  if (access.bytes <= bank_bytes) return warp_lanes;
  // A load in which every lane shares its address with lane ^ 1, or with lane ^ 2, has half as much to deliver.
  const bool paired =
      access.kind == AccessKind::load && (detail::partners_agree(access, 1) || detail::partners_agree(access, 2));
  return wavefront_bytes / access.bytes * (paired ? 2 : 1);
}

/// Which wavefront of its phase serves each lane, from 0. Lanes that want the same word share one.
struct Schedule {
  int turn[warp_lanes] = {};
  int wavefronts = 0;
  int phases = 0;  ///< Those with an active lane, and so the wavefronts that there would be without conflicts.
  int ways = 0;    ///< The wavefronts of the worst phase.
};

LW_HD constexpr Schedule schedule(const WarpAccess& access) {
  // Aligned accesses of one size overlap in all of their banks or in none, so the first bank stands for the rest.
  Schedule result;
  const int width = lanes_per_phase(access);
  for (int first = 0; first < warp_lanes; first += width) {
    int words_in_bank[bank_count] = {};
    int turns = 0;
    for (int lane = first; lane < first + width; ++lane) {
      if (!access.is_active(lane)) continue;
      const int word = access.address[lane] / bank_bytes;
      int& words = words_in_bank[word % bank_count];
      int twin = words == 0 ? lane : first;
      while (!access.is_active(twin) || access.address[twin] / bank_bytes != word) ++twin;
      result.turn[lane] = twin == lane ? words++ : result.turn[twin];
      if (words > turns) turns = words;
    }
    result.wavefronts += turns;
    result.phases += turns > 0 ? 1 : 0;
    if (turns > result.ways) result.ways = turns;
  }
  return result;
}

LW_HD constexpr int wavefronts(const WarpAccess& access) { return schedule(access).wavefronts; }
LW_HD constexpr bool conflict_free(const WarpAccess& access) { return schedule(access).ways <= 1; }

}  // namespace lw
