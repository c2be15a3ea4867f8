// The one value that describes a GEMM kernel, and what follows from it. The host and the kernel both read it.
#pragma once

#include <lanewise/fragments/shared_tile.cuh>
#include <lanewise/gemm/sm_limits.cuh>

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
  const char* const names[] = {"mma", "wgmma", "pingpong", "simt", "registers"};
  return names[static_cast<int>(kind)];
}

LW_HD constexpr const char* name(EpilogueKind kind) {
  const char* const names[] = {"staged", "tma", "direct"};
  return names[static_cast<int>(kind)];
}

LW_HD constexpr const char* name(PartitionKind kind) {
  const char* const names[] = {"plain", "grouped", "persistent", "split_k", "split_k_atomic", "stream_k"};
  return names[static_cast<int>(kind)];
}

LW_HD constexpr bool uses_wgmma(PipelineKind kind) {
  return is_one_of(kind, PipelineKind::wgmma, PipelineKind::pingpong);
}

/// Whether every tile's sum is shared among blocks.
LW_HD constexpr bool splits_every_tile(PartitionKind kind) {
  return is_one_of(kind, PartitionKind::split_k, PartitionKind::split_k_atomic);
}

LW_HD constexpr bool splits_tiles(PartitionKind kind) {
  return splits_every_tile(kind) || kind == PartitionKind::stream_k;
}

LW_HD constexpr int bytes(Type type) { return bits(type) / 8; }

/// What products of `type` are summed in.
LW_HD constexpr Type sum_type(Type type) {
  if (type == Type::s8) return Type::s32;
  return type == Type::f64 ? Type::f64 : Type::f32;
}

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

LW_HD constexpr bool gives(Type type, Type out) {
  return out == sum_type(type) || (type != Type::f64 && (is_half(out) || out == Type::f32));
}

/// ldmatrix and wgmma transpose 16-bit elements only, and f32 and f64 are read without them.
LW_HD constexpr bool needs_k_contiguous(Type type) { return bits(type) == 8 || type == Type::tf32; }

/// Tensor cores sum fp8 products with 13 fraction bits, so short sums are added into true f32 registers.
LW_HD constexpr bool promotes(const Config& config) { return is_fp8(config.type); }

/// The widest swizzle, and the alignment that it needs.
inline constexpr int widest_slab_bytes = 128;
inline constexpr int shared_alignment = widest_swizzle_period;
/// The depth of every multiply that the pipelines use.
inline constexpr int slice_bytes = 32;

/// Warp tiles in a block's tile.
LW_HD constexpr int consumers(const Tile& tile) { return tile.block.m / tile.warp.m * (tile.block.n / tile.warp.n); }

/// Where a consumer's part starts in the block's.
LW_HD constexpr Coord consumer_origin(const Tile& tile, int consumer) {
  const auto down = static_cast<Word>(tile.block.m / tile.warp.m);
  const auto index = static_cast<Word>(consumer);
  const bool one_column = tile.warp.n == tile.block.n;
  return {static_cast<int>(index % down) * tile.warp.m, one_column ? 0 : static_cast<int>(index / down) * tile.warp.n};
}

/// Threads that share a warp tile.
LW_HD constexpr int consumer_lanes(const Config& config) {
  return uses_wgmma(config.pipeline) ? warpgroup_lanes : warp_lanes;
}

/// Teams of consumers that take tiles in turn.
LW_HD constexpr int teams(const Config& config) { return config.pipeline == PipelineKind::pingpong ? 2 : 1; }

LW_HD constexpr int consumer_warps(const Config& config) {
  return teams(config) * consumers(config.tile) * consumer_lanes(config) / warp_lanes;
}

/// wgmma's pipelines add a warpgroup that only loads.
LW_HD constexpr int threads(const Config& config) {
  return consumer_warps(config) * warp_lanes + (uses_wgmma(config.pipeline) ? warpgroup_lanes : 0);
}

LW_HD constexpr int accumulator_registers(const Config& config) {
  // Promotion needs one more multiply's worth.
  const int rows = config.tile.warp.m + (uses_wgmma(config.pipeline) && promotes(config) ? 64 : 0);
  return rows * config.tile.warp.n / consumer_lanes(config) * bits(sum_type(config.type)) / 32;
}

/// Registers that each multiplying thread can have.
LW_HD constexpr int register_budget(const Config& config) {
  if (uses_wgmma(config.pipeline)) {
    if (consumer_warps(config) > 8) return 160;
    return accumulator_registers(config) <= 192 ? 232 : 240;  // The last eight leave the producer cramped.
  }
  return threads(config) <= 256 ? 255 : SmLimits::registers / round_up(threads(config), warpgroup_lanes) / 8 * 8;
}

/// For the pipelines on tensor cores.
LW_HD constexpr Form multiply_form(const Config& config) {
  const bool wgmma = uses_wgmma(config.pipeline);
  const int mma_rows = config.type == Type::f64 && config.arch.sm < 90 ? 8 : 16;
  return {.family = wgmma ? Family::wgmma : Family::mma,
          .shape = {wgmma ? 64 : mma_rows, wgmma ? config.tile.warp.n : 8, slice_bytes / bytes(config.type)},
          .d = sum_type(config.type),
          .a = config.type,
          .b = config.type,
          .c = sum_type(config.type)};
}

LW_HD constexpr Form chunk_copy_form(int copy_bytes = chunk_bytes) {
  return {
      .family = Family::cp_async, .cache = copy_bytes == chunk_bytes ? Cache::cg : Cache::ca, .prefetch_bytes = 128};
}

LW_HD constexpr Form box_copy_form(Direction direction, bool multicast = false) {
  return {.family = Family::bulk_copy, .direction = direction, .tensor_rank = 2, .multicast = multicast};
}

LW_HD constexpr bool k_is_contiguous(const Config& config, Operand operand) {
  return operand == Operand::a ? config.a_order == Order::row : config.b_order == Order::col;
}

/// One stage of A or B in shared memory. It keeps the order that the operand has in global memory.
LW_HD constexpr SharedTile stage_tile(const Config& config, Operand operand) {
  const Shape block = config.tile.block;
  const SharedTile dense = operand == Operand::a ? shared_tile(block.m, block.k, config.type, config.a_order)
                                                 : shared_tile(block.k, block.n, config.type, config.b_order);
  if (config.pipeline != PipelineKind::simt) {
    return dense.swizzled(dense.line_bytes() < widest_slab_bytes ? dense.line_bytes() : widest_slab_bytes);
  }
  // Lanes read neighbouring lines, which an odd count of chunks spreads over all the banks.
  const bool pads = k_is_contiguous(config, operand) && dense.line_bytes() / chunk_bytes % 2 == 0;
  return dense.padded(pads ? chunk_bytes : 0);
}

LW_HD constexpr int slab_elements(const SharedTile& tile) { return tile.slab_bytes * 8 / bits(tile.type); }

/// Blocks of a cluster that need the same stage of `operand`. Each loads an equal share of its lines for all.
LW_HD constexpr int sharers(const Tile& tile, Operand operand) {
  return operand == Operand::a ? tile.cluster.n : tile.cluster.m;
}

LW_HD constexpr Form box_load_form(const Tile& tile, Operand operand) {
  Form form = box_copy_form(Direction::load, sharers(tile, operand) > 1);
  form.cache_hint = true;
  return form;
}

LW_HD constexpr int box_lines(const Config& config, Operand operand) {
  return stage_tile(config, operand).lines() / sharers(config.tile, operand);
}

/// TMA fills lines beyond a matrix with zeros far more slowly than it loads real ones. Their products are never stored,
/// so where lines run along k they are left out: the last box is this many lines tall, or 0 if it is whole.
LW_HD constexpr int edge_lines(const Config& config, Operand operand, int lines) {
  return k_is_contiguous(config, operand) ? lines % box_lines(config, operand) : 0;
}

LW_HD constexpr int stage_bytes(const Config& config) {
  return stage_tile(config, Operand::a).bytes() + stage_tile(config, Operand::b).bytes();
}

/// The stages, and for wgmma their barriers.
LW_HD constexpr int pipeline_bytes(const Config& config) {
  return config.tile.stages * stage_bytes(config) + (uses_wgmma(config.pipeline) ? shared_alignment : 0);
}

/// Of the strips that each warp of the tma store has: two of the widest, or half that where it makes room for a stage
/// that a short ring needs.
LW_HD constexpr int tma_strip_bytes(const Config& config) {
  constexpr int usual = 2 * 16 * widest_slab_bytes;
  const int room = limits_of(config.arch).shared_bytes_per_block - pipeline_bytes(config);
  return config.tile.stages <= 4 && consumer_warps(config) * usual > room ? usual / 2 : usual;
}

/// The piece of a 16-bit D that a warp passes through shared memory at a time.
LW_HD constexpr SharedTile strip_tile(const Config& config) {
  int cols = config.epilogue == EpilogueKind::tma ? tma_strip_bytes(config) / (2 * 16 * 2) : widest_slab_bytes / 2;
  while (config.tile.warp.n % cols != 0) cols /= 2;
  const SharedTile dense = shared_tile(16, cols, config.out == Type::f16 ? Type::f16 : Type::bf16);
  return dense.swizzled(dense.line_bytes());
}

LW_HD constexpr Geometry strip_geometry(const Config& config) {
  return {Role::accumulator, strip_tile(config).rows, strip_tile(config).cols, 16};
}

/// TMA reads one strip while the warp writes the next.
LW_HD constexpr int strips_per_warp(EpilogueKind kind) {
  if (kind == EpilogueKind::direct) return 0;
  return kind == EpilogueKind::tma ? 2 : 1;
}

/// Narrow strips come in proportionally more buffers, so that as many bytes are on their way.
LW_HD constexpr int strips_per_warp(const Config& config) {
  if (config.epilogue != EpilogueKind::tma) return strips_per_warp(config.epilogue);
  return tma_strip_bytes(config) / strip_tile(config).bytes();
}

LW_HD constexpr int epilogue_bytes(const Config& config) {
  return consumer_warps(config) * strips_per_warp(config) * strip_tile(config).bytes();
}

LW_HD constexpr int shared_bytes(const Config& config) { return pipeline_bytes(config) + epilogue_bytes(config); }

/// Stream-K keeps a flag beside each warp's sums, in a cache line of its own if the workspace is aligned to one.
inline constexpr int relay_flag_bytes = 128;

/// One block's part of a tile's sums, in the workspace.
LW_HD constexpr int slot_bytes(const Config& config) {
  const int flags = config.partition == PartitionKind::stream_k ? consumer_warps(config) / teams(config) : 0;
  return config.tile.block.m * config.tile.block.n * bytes(sum_type(config.type)) + flags * relay_flag_bytes;
}

/// The kernel that adds up split tiles gives each thread a run of neighbouring columns.
inline constexpr int finish_threads = 128;
inline constexpr int finish_run = 4;

LW_HD constexpr int finish_blocks(const Tile& tile) {
  return ceil_div(tile.block.m * tile.block.n, finish_threads * finish_run);
}

}  // namespace lw::gemm
