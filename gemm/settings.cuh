// The one value that describes a GEMM kernel.
#pragma once

#include <lanewise/fragments/shared_tile.cuh>
#include <lanewise/gemm/types.cuh>
#include <lanewise/ptx_atoms/targets.cuh>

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
  Shape thread;   ///< On CUDA cores: one thread's part, and the depth that it holds in registers.
  int copy_bytes = chunk_bytes;  ///< Of each cp.async.

  constexpr bool operator==(const Tile&) const = default;
};

enum class PipelineKind : unsigned char { mma, wgmma, pingpong, simt, registers };
enum class EpilogueKind : unsigned char { staged, tma, direct };
enum class PartitionKind : unsigned char { plain, grouped, persistent, split_k, split_k_atomic, stream_k };

inline constexpr PipelineKind pipeline_kinds[] = {PipelineKind::wgmma, PipelineKind::pingpong, PipelineKind::mma,
                                                  PipelineKind::registers, PipelineKind::simt};
inline constexpr EpilogueKind epilogue_kinds[] = {EpilogueKind::tma, EpilogueKind::staged, EpilogueKind::direct};
inline constexpr PartitionKind partition_kinds[] = {PartitionKind::plain,          PartitionKind::grouped,
                                                    PartitionKind::persistent,     PartitionKind::split_k,
                                                    PartitionKind::split_k_atomic, PartitionKind::stream_k};

struct Config {
  PipelineKind pipeline = PipelineKind::mma;
  EpilogueKind epilogue = EpilogueKind::staged;
  Tile tile;
  Type type = Type::bf16;      ///< Of A and B.
  Order a_order = Order::row;  ///< A is M x K, so `row` has k contiguous.
  Order b_order = Order::col;  ///< B is K x N, so `col` has k contiguous.
  Type out = Type::bf16;       ///< Of C and D.
  PartitionKind partition = PartitionKind::persistent;
  Arch arch{90};
  bool scales = false;  ///< Whether sums are multiplied by alpha and the operands' scales.
  bool adds_c = false;  ///< Whether beta times C is added.
  int a_count = 1;      ///< Tensors that are combined into A as they are loaded.
  int b_count = 1;

  constexpr bool operator==(const Config&) const = default;
};

LW_HD constexpr const char* name(PipelineKind kind) {
  switch (kind) {
    case PipelineKind::mma:
      return "mma";
    case PipelineKind::wgmma:
      return "wgmma";
    case PipelineKind::pingpong:
      return "pingpong";
    case PipelineKind::simt:
      return "simt";
    case PipelineKind::registers:
      return "registers";
  }
  return "";
}

LW_HD constexpr const char* name(EpilogueKind kind) {
  switch (kind) {
    case EpilogueKind::staged:
      return "staged";
    case EpilogueKind::tma:
      return "tma";
    case EpilogueKind::direct:
      return "direct";
  }
  return "";
}

LW_HD constexpr const char* name(PartitionKind kind) {
  switch (kind) {
    case PartitionKind::plain:
      return "plain";
    case PartitionKind::grouped:
      return "grouped";
    case PartitionKind::persistent:
      return "persistent";
    case PartitionKind::split_k:
      return "split_k";
    case PartitionKind::split_k_atomic:
      return "split_k_atomic";
    case PartitionKind::stream_k:
      return "stream_k";
  }
  return "";
}

LW_HD constexpr bool uses_wgmma(PipelineKind kind) {
  return is_one_of(kind, PipelineKind::wgmma, PipelineKind::pingpong);
}

/// Whether the grid has a block for every tile.
LW_HD constexpr bool one_tile_each(PartitionKind kind) {
  return is_one_of(kind, PartitionKind::plain, PartitionKind::grouped);
}

/// Whether every tile's sum is shared among blocks.
LW_HD constexpr bool splits_every_tile(PartitionKind kind) {
  return is_one_of(kind, PartitionKind::split_k, PartitionKind::split_k_atomic);
}

LW_HD constexpr bool splits_tiles(PartitionKind kind) {
  return splits_every_tile(kind) || kind == PartitionKind::stream_k;
}

/// Whether every run gives the same bits.
LW_HD constexpr bool is_deterministic(const Config& config) {
  return config.partition != PartitionKind::split_k_atomic;
}

/// Tensor cores sum fp8 products with 13 fraction bits, so short sums are added into true f32 registers.
LW_HD constexpr bool promotes(const Config& config) { return is_fp8(config.type); }

LW_HD constexpr bool k_is_contiguous(const Config& config, Operand operand) {
  return operand == Operand::a ? config.a_order == Order::row : config.b_order == Order::col;
}

}  // namespace lw::gemm
