// The settings that make a GEMM kernel, and the element types that it takes.
#pragma once

#include <lanewise/fragments/shared_tile.cuh>
#include <lanewise/ptx_atoms/rules.cuh>
#include <lanewise/ptx_atoms/sm_limits.cuh>
#include <lanewise/ptx_atoms/targets.cuh>

namespace lw::gemm {

inline constexpr Type input_types[] = {Type::bf16, Type::f16, Type::tf32, Type::e4m3,
                                       Type::e5m2, Type::s8,  Type::f64,  Type::f32};
inline constexpr Type output_types[] = {Type::bf16, Type::f16, Type::f32, Type::s32, Type::f64};

namespace detail {
inline constexpr DoubleWord input_mask = [] {
  DoubleWord mask = 0;
  for (const Type type : input_types) mask |= DoubleWord{1} << static_cast<int>(type);
  return mask;
}();
}  // namespace detail

LW_HD constexpr int bytes(Type type) { return bits(type) / 8; }

/// What products of `type` are summed in.
LW_HD constexpr Type sum_type(Type type) { return default_accumulator(type); }

/// What a tensor of `type` holds: tf32 is only a way to read f32.
LW_HD constexpr Type held_type(Type type) { return type == Type::tf32 ? Type::f32 : type; }

/// D's type unless another is asked for.
LW_HD constexpr Type usual_output(Type type) {
  if (is_fp8(type)) return Type::bf16;
  return is_half(type) ? type : sum_type(type);
}

LW_HD constexpr bool is_input(Type type) {
  // Device code cannot read the array, but it can read a constant made from it.
  constexpr DoubleWord inputs = detail::input_mask;
  return (inputs >> static_cast<int>(type) & 1) != 0;
}

/// What an epilogue computes in, for a D of type `out`.
LW_HD constexpr Type finish_type(Type out) { return is_one_of(out, Type::f64, Type::s32) ? Type::f64 : Type::f32; }

LW_HD constexpr bool gives(Type type, Type out) {
  return out == sum_type(type) || (type != Type::f64 && (is_half(out) || out == Type::f32));
}

/// ldmatrix and wgmma transpose 16-bit elements only, and f32 and f64 are read without them.
LW_HD constexpr bool needs_k_contiguous(Type type) { return bits(type) == 8 || type == Type::tf32; }

/// Blocks that run together. Those along m share their loads of B, those along n share A, and those along k each sum a
/// part of one tile.
struct Cluster {
  int m = 1;
  int n = 1;
  int k = 1;

  constexpr bool operator==(const Cluster&) const = default;
  [[nodiscard]] LW_HD constexpr int tiles() const { return m * n; }
  [[nodiscard]] LW_HD constexpr int size() const { return tiles() * k; }
};

struct Tile {
  Shape block;  ///< One block's part of D, and the depth of a stage.
  Shape warp;   ///< The part of one warp, or for wgmma of one warpgroup. Its k is the block's.
  int stages = 3;
  Cluster cluster;
  int band = 16;  ///< Tiles are visited in bands of about this many tile rows, so that neighbours share their loads.
  Shape thread;   ///< On CUDA cores: one thread's part, and the depth that it holds in registers.
  int copy_bytes = chunk_bytes;  ///< Of each cp.async.

  constexpr bool operator==(const Tile&) const = default;
};

enum class PipelineKind : unsigned char { mma, wgmma, pingpong, simt, registers, tcgen05 };
enum class EpilogueKind : unsigned char { staged, tma, direct };
enum class PartitionKind : unsigned char { plain, grouped, persistent, split_k, split_k_atomic, stream_k };
/// An exchanged kernel computes Dᵀ = BᵀAᵀ, so the problem's m lies along wgmma's n, which comes in steps of 8.
enum class Operands : unsigned char { given, exchanged };
/// What shares a scale: a whole tensor; a row of A or a column of B; or `scale_block` of a row's elements in A, and a
/// square of that side in B. `split` is for the operands that f32tc makes, which have a scale for each row and column.
enum class Scaling : unsigned char { tensor, row, block, split };
inline constexpr int scale_block = 128;

inline constexpr PipelineKind pipeline_kinds[] = {PipelineKind::wgmma, PipelineKind::pingpong,
                                                  PipelineKind::mma,   PipelineKind::registers,
                                                  PipelineKind::simt,  PipelineKind::tcgen05};
inline constexpr EpilogueKind epilogue_kinds[] = {EpilogueKind::tma, EpilogueKind::staged, EpilogueKind::direct};
inline constexpr PartitionKind partition_kinds[] = {PartitionKind::plain,          PartitionKind::grouped,
                                                    PartitionKind::persistent,     PartitionKind::split_k,
                                                    PartitionKind::split_k_atomic, PartitionKind::stream_k};
inline constexpr Operands operand_roles[] = {Operands::given, Operands::exchanged};
inline constexpr Scaling scalings[] = {Scaling::tensor, Scaling::row, Scaling::block};

/// The tile and the orders are the kernel's own: if it is exchanged, its A is the problem's Bᵀ, and its m their n.
struct Config {
  PipelineKind pipeline = PipelineKind::mma;
  EpilogueKind epilogue = EpilogueKind::staged;
  Tile tile;
  Type type = Type::bf16;      ///< Of A, and of B unless `b_type` is set.
  Order a_order = Order::row;  ///< A is M x K, so `row` has k contiguous.
  Order b_order = Order::col;  ///< B is K x N, so `col` has k contiguous.
  Type out = Type::bf16;       ///< Of C and D.
  PartitionKind partition = PartitionKind::persistent;
  Arch arch{90};
  bool scales = false;  ///< Whether sums are multiplied by alpha and the tensors' scales.
  bool adds_c = false;  ///< Whether beta times C is added.
  int a_count = 1;      ///< Tensors that are combined into A as they are loaded.
  int b_count = 1;
  Operands operands = Operands::given;
  Type b_type = Type::none;
  Scaling scaling = Scaling::tensor;
  bool sparse = false;     ///< Whether A is 2:4 sparse along k, and compressed.
  bool gated = false;      ///< Whether each warp's columns are half gate and half up.
  bool stands_by = false;  ///< Whether it runs only where f32tc's split would lose bits.

  constexpr bool operator==(const Config&) const = default;
  [[nodiscard]] LW_HD constexpr bool exchanged() const { return operands == Operands::exchanged; }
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
    case PipelineKind::tcgen05:
      return "tcgen05";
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

LW_HD constexpr const char* name(Operands operands) { return operands == Operands::given ? "given" : "exchanged"; }

LW_HD constexpr const char* name(Scaling scaling) {
  switch (scaling) {
    case Scaling::tensor:
      return "tensor";
    case Scaling::row:
      return "row";
    case Scaling::block:
      return "block";
    case Scaling::split:
      return "split";
  }
  return "";
}

/// From the problem's rows and columns to the kernel's, or back.
LW_HD constexpr Coord oriented(Operands operands, Coord at) {
  return operands == Operands::given ? at : Coord{at.col, at.row};
}

/// The same for A and B.
LW_HD constexpr Operand oriented(Operands operands, Operand operand) {
  return (operands == Operands::given) == (operand == Operand::a) ? Operand::a : Operand::b;
}

LW_HD constexpr bool uses_wgmma(PipelineKind kind) {
  return is_one_of(kind, PipelineKind::wgmma, PipelineKind::pingpong);
}

/// Whether a warpgroup of its own loads the stages by TMA, and the others hold sums in wgmma's layout.
LW_HD constexpr bool uses_tma(PipelineKind kind) { return uses_wgmma(kind) || kind == PipelineKind::tcgen05; }

/// Blocks that each multiply spans. For tcgen05 a cluster of two along m is a pair.
LW_HD constexpr int cta_group(const Config& config) {
  return config.pipeline == PipelineKind::tcgen05 && config.tile.cluster.m == 2 ? 2 : 1;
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

/// Whether a tile's sum is cut into parts along k, so that its bits depend on where the cuts fall.
LW_HD constexpr bool cuts_k(const Config& config) {
  return splits_tiles(config.partition) || config.tile.cluster.k > 1;
}

/// Tensor cores truncate, and sum fp8 products with only 13 fraction bits. So for fp8 and for f32tc, short sums are
/// added into true f32 registers. tcgen05 keeps as many bits for fp8 as for bf16.
LW_HD constexpr bool promotes(const Config& config) {
  return (is_fp8(config.type) && config.pipeline != PipelineKind::tcgen05) || config.scaling == Scaling::split;
}

/// f32tc's operands are this many planes along k: see f32_split.cuh. A low half is stored this much larger than it is,
/// which keeps it a normal number.
inline constexpr int split_planes = 3;
inline constexpr int split_plane_step = 128;
inline constexpr float low_half_gain = 2048;

/// A or B, as a problem has it or as a kernel reads it. Whatever loads, lays out or multiplies one operand takes its
/// description from `factor_of`, and assumes nothing about the other's.
struct Factor {
  Type type = Type::none;
  Order order = Order::row;
  int tensors = 1;  ///< That are combined into it as they are loaded.

  [[nodiscard]] LW_HD constexpr int element_bytes() const { return bytes(type); }
};

LW_HD constexpr Factor factor_of(const Config& config, Operand operand) {
  if (operand == Operand::a) return {config.type, config.a_order, config.a_count};
  return {config.b_type == Type::none ? config.type : config.b_type, config.b_order, config.b_count};
}

LW_HD constexpr bool k_is_contiguous(const Config& config, Operand operand) {
  return factor_of(config, operand).order == (operand == Operand::a ? Order::row : Order::col);
}

}  // namespace lw::gemm
