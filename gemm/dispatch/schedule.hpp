// A kernel's grid for a problem, and the operands that must be repacked first.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <lanewise/gemm/config/problem.hpp>
#include <lanewise/gemm/config/tile_order.cuh>
#include <lanewise/runtime/compiler/compiler.hpp>

namespace lw::gemm {

struct Repacking {
  GlobalMatrix to;  ///< Without its address.
  bool transposes = false;
  int batches = 1;  ///< Just 1 if all batches share the operand.

  [[nodiscard]] std::size_t bytes() const { return bytes_of(to, batches); }
};

/// `operand` is the problem's A or B.
std::optional<Repacking> repacking_of(const Config& config, const Problem& problem, Operand operand);

/// The kernels that repack operands. `repack_kernel_name` picks one.
runtime::Source repack_source(Arch target);
std::string repack_kernel_name(int element_bytes);
/// Those that split f32tc's operands, and that compress sparse weights.
runtime::Source split_source(Arch target);
runtime::Source compress_source(Arch target);

inline TileOrder tile_order(const Config& config, const Problem& problem) {
  const Coord extents = oriented(config.operands, {problem.m, problem.n});
  return {config.tile, extents.row, extents.col, problem.batches};
}

struct Schedule {
  int tiles = 0;        ///< Cluster-sized, over all batches.
  int clusters = 0;     ///< In the main kernel's grid; 0 if it does not run.
  int whole_tiles = 0;  ///< From here on, clusters share tiles.
  int parts = 1;        ///< See `Params`.
  std::size_t partial_bytes = 0;
  int finish_blocks = 0;  ///< In the second kernel's grid; 0 if it does not run.
};

/// `resident` clusters fit on the GPU at once. Split-K fills them unless `splits` is given. Throws BadInput for more
/// tiles than a grid holds, or fewer stages than the blocks that split k.
Schedule schedule_of(const Config& config, const Problem& problem, int resident, std::optional<int> splits = {});

}  // namespace lw::gemm
