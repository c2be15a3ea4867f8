// The epilogue for a 16-bit D of any pitch: each warp turns its strips into rows in shared memory, then writes the
// rows.
#pragma once

#include <lanewise/gemm/finish.cuh>
#include <lanewise/gemm/kernel.cuh>
#include <lanewise/gemm/sums.cuh>

namespace lw::gemm {

template <Config Given, class Finisher = Finish<Given>>
class StagedStore {
  static constexpr Config checked = legal_or_stand_in(Given);
  static_assert(checked.epilogue == EpilogueKind::staged, "Set the Config's epilogue to EpilogueKind::staged.");
  using Sums = StoredSums<checked>;
  using Strip = typename Sums::Strip;
  using Element = unsigned short;
  static constexpr int strip_bytes = strip_tile(checked).bytes();

 public:
  using Finishing = Finisher;
  static constexpr bool ignores_outside = gemm::ignores_outside<Finisher>;

  LW_DEVICE StagedStore(const Params& params, char* shared, int warp)
      : params_(params), d_(params.d), strip_(shared + warp * strip_bytes) {}

  template <class Owns = EverySum>
  LW_DEVICE void store(const Sums& sums, const Work& work, Coord mine, Owns owns = {}) {
    const Finisher finisher(params_, work.batch);
    const Coord origin = work.origin + mine;
    char* d = static_cast<char*>(d_.data) + work.batch * d_.batch_bytes;
    const bool aligned = (reinterpret_cast<DoubleWord>(d) | d_.pitch_bytes) % chunk_bytes == 0;
#pragma unroll
    for (int strip = 0; strip < Sums::strips; ++strip) {
      if (!owns(strip * 2 * Strip::size)) continue;
      const Coord at = origin + Sums::strip_offset(strip);
      stage(sums.narrow(strip, finisher, origin));
      __syncwarp();
      if (aligned && at.col + Sums::strip_cols <= d_.line_elements) {
        write_rows<uint4>(d, at);
      } else {
        write_rows<Element>(d, at);
      }
      __syncwarp();
    }
  }

  LW_DEVICE void flush() {}
  LW_DEVICE void finish() {}

 private:
  LW_DEVICE void stage(const Strip& strip) {
    constexpr SharedTile tile = strip_tile(checked);
    constexpr Layout layout = layout_of(Strip::geometry);
    const Coord mine = layout.lane(lane_index());
#pragma unroll
    for (int r = 0; r < Strip::size; ++r) {
      *reinterpret_cast<Word*>(strip_ + tile.offset(mine + layout.reg(r))) = strip.reg[r];
    }
  }

  /// Neighbouring lanes write neighbouring pieces of a row.
  template <class Piece>
  LW_DEVICE void write_rows(char* d, Coord origin) {
    constexpr SharedTile tile = strip_tile(checked);
    constexpr int piece_cols = sizeof(Piece) / sizeof(Element);
    constexpr Word pieces_across = tile.cols / piece_cols;
    constexpr Word pieces = tile.rows * pieces_across;
#pragma unroll 4
    for (Word first = 0; first < pieces; first += warp_lanes) {
      const Word piece = first + lane_index();
      if (pieces % warp_lanes != 0 && piece >= pieces) break;  // A strip of 8 columns has only 16 wide pieces.
      const Coord from{static_cast<int>(piece / pieces_across), static_cast<int>(piece % pieces_across) * piece_cols};
      const Coord to = origin + from;
      const Piece value = *reinterpret_cast<const Piece*>(strip_ + tile.offset(from));
      char* address = d + to.row * d_.pitch_bytes + to.col * sizeof(Element);
      if (to.row < d_.lines && to.col < d_.line_elements) *reinterpret_cast<Piece*>(address) = value;
    }
  }

  const Params& params_;
  const GlobalMatrix& d_;
  char* strip_;
};

}  // namespace lw::gemm
