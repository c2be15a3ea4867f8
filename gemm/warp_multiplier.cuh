// A warp's reads of a stage in shared memory, and its mma.sync instructions.
#pragma once

#include <lanewise/fragments/load_store.cuh>
#include <lanewise/gemm/kernel.cuh>
#include <lanewise/gemm/sums.cuh>
#include <lanewise/ptx_atoms/convert.cuh>
#include <lanewise/ptx_atoms/mma.cuh>

namespace lw::gemm {

template <Config C>
class WarpMultiplier {
  using Mma = Instruction<multiply_form(C)>;
  using Sums = WarpSums<C>;
  static constexpr SharedTile a_tile = stage_tile(C, Operand::a);
  static constexpr SharedTile b_tile = stage_tile(C, Operand::b);

 public:
  static constexpr int b_start = b_start_in_stage<C>;
  static constexpr int slices = C.tile.block.k / Mma::k;

  /// A warp's operands for one multiply's depth. Two fragments of B make one ldmatrix.x4.
  struct Slice {
    typename Mma::A a[Sums::rows];
    typename Mma::B b[Sums::cols / 2][2];
  };

  static LW_DEVICE void read(Slice& slice, SharedAddress stage, Coord mine, int index) {
    const int k = index * Mma::k;
#pragma unroll
    for (int i = 0; i < Sums::rows; ++i) {
      const Coord at{mine.row + i * Mma::m, k};
      if constexpr (Mma::A::type == Type::f64) {
        read_doubles<a_tile>(slice.a[i], stage, at);
      } else {
        slice.a[i] = load<typename Mma::A>(view<a_tile>(stage, at));
      }
    }
#pragma unroll
    for (int j = 0; j < Sums::cols / 2; ++j) {
      const Coord at{k, mine.col + 2 * j * Mma::n};
      if constexpr (Mma::B::type == Type::f64) {
        read_doubles<b_tile>(slice.b[j][0], stage + b_start, at);
        read_doubles<b_tile>(slice.b[j][1], stage + b_start, at + col(Mma::n));
      } else {
        load<col(Mma::n)>(slice.b[j], view<b_tile>(stage + b_start, at));
      }
    }
    if constexpr (C.type == Type::tf32) round_inputs(slice);
  }

  static LW_DEVICE void multiply(Sums& sums, const Slice& slice) {
#pragma unroll
    for (int j = 0; j < Sums::cols; ++j) {
#pragma unroll
      for (int step = 0; step < Sums::rows; ++step) {
        // Turning at each end keeps one operand in the register reuse cache.
        const int i = j % 2 == 0 ? step : Sums::rows - 1 - step;
        if constexpr (promotes(C)) {
          typename Sums::Accumulator product{};
          Mma::run(product, slice.a[i], slice.b[j / 2][j % 2]);
          Sums::add(sums.part[i][j], product);
        } else {
          Mma::run(sums.part[i][j], slice.a[i], slice.b[j / 2][j % 2]);
        }
      }
    }
  }

 private:
  /// The tensor cores would truncate an f32, which biases every sum towards zero.
  static LW_DEVICE void round_inputs(Slice& slice) {
    const auto round = [](auto& fragment) {
#pragma unroll
      for (Word& reg : fragment.reg) reg = round_to_tf32(__uint_as_float(reg));
    };
#pragma unroll
    for (auto& a : slice.a) round(a);
#pragma unroll
    for (auto& pair : slice.b) {
      round(pair[0]);
      round(pair[1]);
    }
  }

  /// Multiples of 8 lines leave the swizzle alone. Putting them in the base lets loads share an address register.
  template <SharedTile T>
  static LW_DEVICE SharedView<T> view(SharedAddress base, Coord at) {
    constexpr SharedTile tile = T;
    const Coord lines = tile.order == Order::row ? row(at.row & ~7) : col(at.col & ~7);
    return {base + tile.unswizzled_offset(lines), at ^ lines};
  }

  /// ldmatrix has no form for f64.
  template <SharedTile T, class AnyFragment>
  static LW_DEVICE void read_doubles(AnyFragment& fragment, SharedAddress base, Coord origin) {
    for_each(fragment, [&](Coord at, double& value) {
      asm volatile("ld.shared.f64 %0, [%1];" : "=d"(value) : "r"(view<T>(base, origin).address(at).value) : "memory");
    });
  }
};

}  // namespace lw::gemm
