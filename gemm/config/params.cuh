// What a GEMM kernel is told at run time.
#pragma once

#include <lanewise/fragments/layout.cuh>
#include <lanewise/ptx_atoms/tensor_map.cuh>
#include <lanewise/ptx_atoms/types.cuh>

namespace lw::gemm {

/// Tensors that can be combined into A, or into B.
inline constexpr int most_combined = 4;
/// Tensors that an epilogue can read, beside C.
inline constexpr int most_inputs = 16;

/// A batch of matrices in global memory, as lines of contiguous elements.
struct GlobalMatrix {
  void* data = nullptr;
  long long pitch_bytes = 0;
  int lines = 0;
  int line_elements = 0;
  long long batch_bytes = 0;
};

/// Which indices of D an epilogue's input varies with.
enum class Spread : unsigned char { matrix, per_column, per_row, scalar };

inline constexpr Spread spreads[] = {Spread::matrix, Spread::per_column, Spread::per_row, Spread::scalar};

LW_HD constexpr const char* name(Spread spread) {
  switch (spread) {
    case Spread::matrix:
      return "matrix";
    case Spread::per_column:
      return "per_column";
    case Spread::per_row:
      return "per_row";
    case Spread::scalar:
      return "scalar";
  }
  return "";
}

struct InputKind {
  Type type = Type::none;
  Spread spread = Spread::matrix;
  constexpr bool operator==(const InputKind&) const = default;
};

/// The starts of the lines that the first wave of tiles reads, which are fetched into L2 as the kernel sets itself up.
struct Heads {
  int a_lines = 0;
  int b_lines = 0;
  int shift = 0;  ///< Each is 2^shift cache lines long.
};

/// A block's first loads wait for its tile's place, so the host does `TileOrder`'s divisions. A kernel uses them only
/// if its own rows are these, and the reciprocals only if its columns are too.
struct Bands {
  Word rows = 0;
  Word height = 0;
  Word cols = 0;
  Word by_tiles = 0;  ///< 2^31 over a band's tiles, over its height and over the last band's, rounded up.
  Word by_height = 0;
  Word by_last_height = 0;
};

/// Pass it as a `const __grid_constant__` parameter. Only the parts that use TMA read the maps.
/// A, B, m and n are the kernel's own, exchanged if it is. C, D and the inputs are always the problem's.
struct Params {
  TensorMap a_map;
  TensorMap b_map;
  TensorMap d_map;
  GlobalMatrix a;
  GlobalMatrix b;
  GlobalMatrix d;
  int m = 0;
  int n = 0;
  int k = 0;  ///< At least 1, except for `finish_tiles`.
  int batches = 1;
  int a_batch_lines = 0;  ///< A map stacks its batches, this many lines apart.
  int b_batch_lines = 0;
  int d_batch_lines = 0;
  int d_edge_row = -1;  ///< A box from this row would run into the next batch, so `d_edge_map` has a shorter one.

  Bands bands;
  Heads heads;

  int whole_tiles = 0;  ///< Stream-K: tiles, from the first, that one cluster sums alone.
  int parts = 1;        ///< Split-K: of each tile. Stream-K: of all the other tiles together.
  void* partials = nullptr;

  double alpha = 1;
  double beta = 0;
  const float* scale_a = nullptr;  ///< Null means 1.
  const float* scale_b = nullptr;
  GlobalMatrix c;
  const void* more_a[most_combined - 1] = {};  ///< Laid out as `a` is.
  const void* more_b[most_combined - 1] = {};
  GlobalMatrix inputs[most_inputs];
  bool streams = false;  ///< Whether what is loaded should be the first to leave L2.
  int a_edge_lines = 0;  ///< The height of the edge map's box, or 0 if there is none: see `edge_lines`.
  int b_edge_lines = 0;
  GlobalMatrix a_scales;        ///< Of the problem's A, unless the tensor has just one.
  GlobalMatrix b_scales;        ///< Block scales have a line for every `scale_block` columns of B.
  const Word* lossy = nullptr;  ///< f32tc: nonzero if the split would lose bits.
  TensorMap a_edge_map;
  TensorMap b_edge_map;
  TensorMap d_edge_map;
};

/// One tile of D, and the range of k to sum over. In a cluster the tile may lie wholly outside D.
struct Work {
  Coord origin;
  int k_begin = 0;
  int k_end = 0;
  int batch = 0;
  int slot = -1;          ///< Where in `Params::partials` the sums go, if they are only a part of the tile's.
  int earlier_parts = 0;  ///< Stream-K: the clusters just before this one that send their parts of the tile here.
};

}  // namespace lw::gemm
