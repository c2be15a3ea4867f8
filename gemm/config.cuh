// The one value that describes a GEMM kernel, and what follows from it. The host and the kernel both read it.
#pragma once

#include <lanewise/fragments/shared_tile.cuh>

namespace lw::gemm {

/// Blocks that run together and share their loads: those along m share B, and those along n share A.
struct Cluster {
  int m = 1;
  int n = 1;

  constexpr bool operator==(const Cluster&) const = default;
  [[nodiscard]] LW_HD constexpr int size() const { return m * n; }
};

struct Tile {
  Shape block;  ///< One block's part of D, and the depth of a stage.
  Shape warp;   ///< The part of one warp, or for wgmma of one warpgroup. Its k is the block's.
  int stages = 3;
  Cluster cluster;
  int band = 16;  ///< Tiles are visited in bands of this many tile rows, so that neighbours find their loads in L2.

  constexpr bool operator==(const Tile&) const = default;
};

enum class PipelineKind : unsigned char { mma, wgmma };
enum class EpilogueKind : unsigned char { staged, tma };

struct Config {
  PipelineKind pipeline = PipelineKind::mma;
  EpilogueKind epilogue = EpilogueKind::staged;
  Tile tile;
  Type type = Type::bf16;      ///< Of A, B and D. Sums are kept in f32.
  Order a_order = Order::row;  ///< A is M x K, so `row` has k contiguous.
  Order b_order = Order::col;  ///< B is K x N, so `col` has k contiguous.

  constexpr bool operator==(const Config&) const = default;
};

LW_HD constexpr const char* name(PipelineKind kind) { return kind == PipelineKind::wgmma ? "wgmma" : "mma"; }

/// The widest swizzle, and the alignment that it needs.
inline constexpr int widest_slab_bytes = 128;
inline constexpr int shared_alignment = 1024;

/// Warps, or for wgmma warpgroups, that multiply.
LW_HD constexpr int consumers(const Tile& tile) { return tile.block.m / tile.warp.m * (tile.block.n / tile.warp.n); }

/// Where a consumer's part starts in the block's.
LW_HD constexpr Coord consumer_origin(const Tile& tile, int consumer) {
  const auto down = static_cast<Word>(tile.block.m / tile.warp.m);
  const auto index = static_cast<Word>(consumer);
  const bool one_column = tile.warp.n == tile.block.n;
  return {static_cast<int>(index % down) * tile.warp.m, one_column ? 0 : static_cast<int>(index / down) * tile.warp.n};
}

LW_HD constexpr int consumer_warps(const Config& config) {
  return consumers(config.tile) * (config.pipeline == PipelineKind::wgmma ? warpgroup_lanes / warp_lanes : 1);
}

/// wgmma's pipeline adds a warpgroup that only loads.
LW_HD constexpr int threads(const Config& config) {
  return consumer_warps(config) * warp_lanes + (config.pipeline == PipelineKind::wgmma ? warpgroup_lanes : 0);
}

LW_HD constexpr int accumulator_registers(const Config& config) {
  return config.tile.block.m * config.tile.block.n / (consumer_warps(config) * warp_lanes);
}

/// Registers that each multiplying thread can have, of an SM's 64K.
LW_HD constexpr int register_budget(const Config& config) {
  if (config.pipeline == PipelineKind::wgmma) return consumers(config.tile) <= 2 ? 232 : 160;
  return threads(config) <= 256 ? 255 : 65536 / round_up(threads(config), warpgroup_lanes) / 8 * 8;
}

LW_HD constexpr Form multiply_form(const Config& config) {
  const bool wgmma = config.pipeline == PipelineKind::wgmma;
  return {.family = wgmma ? Family::wgmma : Family::mma,
          .shape = {wgmma ? 64 : 16, wgmma ? config.tile.warp.n : 8, 16},
          .d = Type::f32,
          .a = config.type,
          .b = config.type,
          .c = Type::f32};
}

LW_HD constexpr Form chunk_copy_form() {
  return {.family = Family::cp_async, .cache = Cache::cg, .prefetch_bytes = 128};
}

LW_HD constexpr Form box_copy_form(Direction direction, bool multicast = false) {
  return {.family = Family::bulk_copy, .direction = direction, .tensor_rank = 2, .multicast = multicast};
}

/// One stage of A or B in shared memory. It keeps the order that the operand has in global memory.
LW_HD constexpr SharedTile stage_tile(const Config& config, Operand operand) {
  const Shape block = config.tile.block;
  const SharedTile dense = operand == Operand::a ? shared_tile(block.m, block.k, config.type, config.a_order)
                                                 : shared_tile(block.k, block.n, config.type, config.b_order);
  return dense.swizzled(dense.line_bytes() < widest_slab_bytes ? dense.line_bytes() : widest_slab_bytes);
}

LW_HD constexpr int slab_elements(const SharedTile& tile) { return tile.slab_bytes * 8 / bits(tile.type); }

/// Blocks of a cluster that need the same stage of `operand`. Each loads an equal share of its lines for all.
LW_HD constexpr int sharers(const Tile& tile, Operand operand) {
  return operand == Operand::a ? tile.cluster.n : tile.cluster.m;
}

LW_HD constexpr int box_lines(const Config& config, Operand operand) {
  return stage_tile(config, operand).lines() / sharers(config.tile, operand);
}

/// The piece of D that a warp passes through shared memory at a time.
LW_HD constexpr SharedTile strip_tile(const Config& config) {
  int cols = widest_slab_bytes * 8 / bits(config.type);
  while (config.tile.warp.n % cols != 0) cols /= 2;
  const SharedTile dense = shared_tile(16, cols, config.type);
  return dense.swizzled(dense.line_bytes());
}

LW_HD constexpr Geometry strip_geometry(const Config& config) {
  return {Role::accumulator, strip_tile(config).rows, strip_tile(config).cols, bits(config.type)};
}

/// TMA reads one strip while the warp writes the next.
LW_HD constexpr int strips_per_warp(EpilogueKind kind) { return kind == EpilogueKind::tma ? 2 : 1; }

LW_HD constexpr int stage_bytes(const Config& config) {
  return stage_tile(config, Operand::a).bytes() + stage_tile(config, Operand::b).bytes();
}

/// The stages, and for wgmma their barriers.
LW_HD constexpr int pipeline_bytes(const Config& config) {
  return config.tile.stages * stage_bytes(config) + (config.pipeline == PipelineKind::wgmma ? shared_alignment : 0);
}

LW_HD constexpr int epilogue_bytes(const Config& config) {
  return consumer_warps(config) * strips_per_warp(config.epilogue) * strip_tile(config).bytes();
}

LW_HD constexpr int shared_bytes(const Config& config) { return pipeline_bytes(config) + epilogue_bytes(config); }

}  // namespace lw::gemm
