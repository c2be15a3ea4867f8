// A warp's reads of a stage in shared memory, and its mma.sync instructions.
#pragma once

#include <lanewise/fragments/matrix_move_for.cuh>
#include <lanewise/gemm/sums.cuh>
#include <lanewise/gemm/warp_loop.cuh>
#include <lanewise/ptx_atoms/convert.cuh>
#include <lanewise/ptx_atoms/matrix_moves.cuh>
#include <lanewise/ptx_atoms/mma.cuh>

namespace lw::gemm {

/// Reads a warp's fragments of A or B. The swizzle repeats every 8 lines and in every slab, so a lane works out its
/// few addresses within one repeat beforehand, and each read adds only the stage and a constant.
template <Config C, Operand Which>
class FragmentReader {
  using Part = FragmentOf<multiply_form(C), Which>;
  static constexpr SharedTile tile = stage_tile(C, Which);
  static constexpr bool doubles = Part::type == Type::f64;  // ldmatrix has no form for them.
  // Every read starts at a multiple of this many lines, and of this many elements along a line.
  static constexpr int line_step = 4;
  static constexpr int along_step = slice_bytes / bytes(Part::type);
  static constexpr int line_places = 8 / line_step;
  static constexpr int along_places = tile.slab_bytes / slice_bytes;

 public:
  /// The operand starts at `base` in the first stage, and the warp's part of it at `mine`.
  LW_DEVICE FragmentReader(SharedAddress base, Coord mine) {
    constexpr SharedTile stage = tile;
    const Coord first = mine + lane_origin();
#pragma unroll
    for (int i = 0; i < line_places * along_places; ++i) {
      const Coord place = stage.coord(i / along_places * line_step, i % along_places * along_step);
      addresses_[i] = kept_in_register(base.value + stage.offset(first + place));
    }
  }

  /// One fragment of A or two neighbours of B, which either way fill an ldmatrix.x4. `at` counts from `mine`.
  template <int Count>
  LW_DEVICE void read(Part (&parts)[Count], int stage, Coord at) const {
    constexpr int size = Part::size;
    if constexpr (doubles) {
#pragma unroll
      for (int r = 0; r < Count * size; ++r) {
        asm volatile("ld.shared.f64 %0, [%1];"
                     : "=d"(parts[r / size].reg[r % size])
                     : "r"(address(stage, at + register_origin(r)).value)
                     : "memory");
      }
    } else {
      using Load = Instruction<matrix_move_for(Family::ldmatrix, Part::geometry, tile, Count * size)>;
      typename Load::D loaded;
      Load::run(loaded, address(stage, at));
#pragma unroll
      for (int r = 0; r < Count * size; ++r) {
        // The tensor cores would truncate an f32, which biases every sum towards zero.
        parts[r / size].reg[r % size] =
            C.type == Type::tf32 ? round_to_tf32(__uint_as_float(loaded.reg[r])) : loaded.reg[r];
      }
    }
  }

 private:
  /// Where lane 0's register `r` lies, counting on into the next fragment of B.
  static LW_DEVICE Coord register_origin(int r) {
    constexpr Layout layout = layout_of(Part::geometry);
    constexpr int width = multiply_form(C).shape.n;
    return layout.reg(r % Part::size) + col(r / Part::size * width);
  }

  /// For ldmatrix, each eight lanes name the lines that fill one register.
  static LW_DEVICE Coord lane_origin() {
    constexpr Layout layout = layout_of(Part::geometry);
    constexpr SharedTile stage = tile;
    const int lane = lane_index();
    return doubles ? layout.lane(lane) : register_origin(lane / 8) + stage.coord(lane % 8, 0);
  }

  [[nodiscard]] LW_DEVICE SharedAddress address(int stage_offset, Coord at) const {
    constexpr SharedTile stage = tile;
    const int line = stage.order == Order::row ? at.row : at.col;
    const int along = stage.order == Order::row ? at.col : at.row;
    const Coord repeat = stage.coord(line - line % 8, along - along % slab_elements(stage));
    const Word within = addresses_[line / line_step % line_places * along_places + along / along_step % along_places];
    return SharedAddress{within} + stage_offset + stage.unswizzled_offset(repeat);
  }

  Word addresses_[line_places * along_places];
};

/// Stages are named by their offsets in the ring.
template <Config C>
class WarpMultiplier {
  using Mma = Instruction<multiply_form(C)>;
  using Sums = WarpSums<C>;
  static constexpr int pairs = Sums::cols / 2;

 public:
  static constexpr int slices = C.tile.block.k / Mma::k;

  /// A warp's operands for one multiply's depth, grouped as they are read.
  struct Slice {
    typename Mma::A a[Sums::rows][1];
    typename Mma::B b[pairs][2];
  };

  LW_DEVICE WarpMultiplier(SharedAddress ring, Coord mine)
      : a_(ring, row(for_this_work(mine.row))), b_(ring + b_start_in_stage<C>, col(for_this_work(mine.col))) {}

  LW_DEVICE Slice read(int stage, int index) const {
    Slice slice;
#pragma unroll
    for (int i = 0; i < Sums::rows; ++i) a_.read(slice.a[i], stage, {i * Mma::m, index * Mma::k});
#pragma unroll
    for (int j = 0; j < pairs; ++j) b_.read(slice.b[j], stage, {index * Mma::k, 2 * j * Mma::n});
    return slice;
  }

  /// `promotion` is needed only by a kernel that promotes.
  template <class... Promoter>
  static LW_DEVICE void multiply(Sums& sums, const Slice& slice, const Promoter&... promotion) {
#pragma unroll
    for (int j = 0; j < Sums::cols; ++j) {
#pragma unroll
      for (int step = 0; step < Sums::rows; ++step) {
        // Turning at each end keeps one operand in the register reuse cache.
        const int i = j % 2 == 0 ? step : Sums::rows - 1 - step;
        if constexpr (promotes(C)) {
          typename Sums::Accumulator product{};
          multiply_one(product, slice.a[i][0], slice.b[j / 2][j % 2]);
          (promotion.add(sums, i, j, product), ...);
        } else {
          multiply_one(sums.part[i][j], slice.a[i][0], slice.b[j / 2][j % 2]);
        }
      }
    }
  }

 private:
  static LW_DEVICE void multiply_one(typename Sums::Accumulator& sum, const typename Mma::A& a,
                                     const typename Mma::B& b) {
    if constexpr (issued_form(C) == multiply_form(C)) {
      Mma::run(sum, a, b);
    } else {
      multiply_in_pieces(sum, a, b);
    }
  }

  /// A fragment's registers are those of its pieces, first down the rows and then along k.
  static LW_DEVICE void multiply_in_pieces(typename Sums::Accumulator& sum, const typename Mma::A& a,
                                           const typename Mma::B& b) {
    using Piece = Instruction<issued_form(C)>;
    constexpr int down = Mma::m / Piece::m;
#pragma unroll
    for (int piece = 0; piece < down * Mma::k / Piece::k; ++piece) {
      typename Piece::A a_piece;
      typename Piece::D sum_piece;
      auto* const sums = sum.reg + piece % down * Piece::D::size;
      for (int r = 0; r < Piece::A::size; ++r) a_piece.reg[r] = a.reg[piece * Piece::A::size + r];
      for (int r = 0; r < Piece::D::size; ++r) sum_piece.reg[r] = sums[r];
      Piece::run(sum_piece, a_piece, typename Piece::B{{b.reg[piece / down]}});
      for (int r = 0; r < Piece::D::size; ++r) sums[r] = sum_piece.reg[r];
    }
  }

  FragmentReader<C, Operand::a> a_;
  FragmentReader<C, Operand::b> b_;
};

}  // namespace lw::gemm
