// Where a kernel keeps things: its stages in shared memory, and parts of tiles in the workspace.
#pragma once

#include <lanewise/gemm/config/warps.cuh>

namespace lw::gemm {

/// The widest swizzle, and the alignment that it needs.
inline constexpr int widest_slab_bytes = widest_swizzle_bytes;
inline constexpr int shared_alignment = widest_swizzle_period;

LW_HD constexpr Form chunk_copy_form(int copy_bytes = chunk_bytes) {
  return {
      .family = Family::cp_async, .cache = copy_bytes == chunk_bytes ? Cache::cg : Cache::ca, .prefetch_bytes = 128};
}

/// Turing has no cp.async, so its copies pass through registers.
LW_HD constexpr bool copies_async(const Config& config) { return supports(config.arch, chunk_copy_form()); }

LW_HD constexpr Form box_copy_form(Direction direction, bool multicast = false) {
  return {.family = Family::bulk_copy, .direction = direction, .tensor_rank = 2, .multicast = multicast};
}

/// One stage of A or B in shared memory. It keeps the order that the operand has in global memory.
LW_HD constexpr SharedTile stage_tile(const Config& config, Operand operand) {
  const Shape block = config.tile.block;
  const Factor factor = factor_of(config, operand);
  const int stored_k = config.sparse ? block.k / 2 : block.k;
  // wgmma reads only as much of the last slab as it needs.
  const bool whole_slabs = uses_wgmma(config.pipeline) && factor.order == Order::row;
  const int cols =
      whole_slabs ? round_up(block.n, widest_slab_bytes / bytes(factor.type)) : block.n / cta_group(config);
  const SharedTile dense = operand == Operand::a ? shared_tile(block.m, stored_k, factor.type, factor.order)
                                                 : shared_tile(block.k, cols, factor.type, factor.order);
  if (config.pipeline != PipelineKind::simt) {
    return dense.swizzled(dense.line_bytes() < widest_slab_bytes ? dense.line_bytes() : widest_slab_bytes);
  }
  // Lanes read neighbouring lines, which an odd count of chunks spreads over all the banks.
  const bool pads = k_is_contiguous(config, operand) && dense.line_bytes() / chunk_bytes % 2 == 0;
  return dense.padded(pads ? chunk_bytes : 0);
}

LW_HD constexpr int slab_elements(const SharedTile& tile) { return tile.slab_bytes * 8 / bits(tile.type); }

/// What one block of a pair loads: a tile of half the width, which it shares with no other.
LW_HD constexpr Config as_loaded(Config config) {
  if (cta_group(config) == 1) return config;
  config.tile.block.n /= 2;
  config.tile.cluster = {};
  return config;
}

/// Blocks of a cluster that need the same stage of `operand`. Each loads an equal share of its lines for all.
LW_HD constexpr int sharers(const Tile& tile, Operand operand) {
  return operand == Operand::a ? tile.cluster.n : tile.cluster.m;
}

LW_HD constexpr Form box_load_form(const Tile& tile, Operand operand) {
  Form form = box_copy_form(Direction::load, sharers(tile, operand) > 1);
  form.cache_hint = true;
  return form;
}

/// Gate and up lie apart in a gated B, so no box holds some of both.
LW_HD constexpr int boxes_down(const Config& config, Operand operand) {
  return config.gated && operand == Operand::b && sharers(config.tile, operand) == 1 ? 2 : 1;
}

LW_HD constexpr int box_lines(const Config& config, Operand operand) {
  return stage_tile(config, operand).lines() / (sharers(as_loaded(config).tile, operand) * boxes_down(config, operand));
}

/// Whether a stage's lines past k are copied from zeros, and not read from the operand: see `BoxLoader`.
LW_HD constexpr bool fills_past_k(const Config& config, Operand operand) {
  return uses_wgmma(config.pipeline) && !k_is_contiguous(config, operand);
}

LW_HD constexpr bool fills_past_k(const Config& config) {
  return fills_past_k(config, Operand::a) || fills_past_k(config, Operand::b);
}

/// Whether the last box may stop at the matrix's last line.
LW_HD constexpr bool has_edge(const Config& config, Operand operand) {
  return k_is_contiguous(config, operand) ? !(config.gated && operand == Operand::b) : fills_past_k(config, operand);
}

/// That box's height, or 0 if it is whole.
LW_HD constexpr int edge_lines(const Config& config, Operand operand, int lines) {
  return has_edge(config, operand) ? lines % box_lines(config, operand) : 0;
}

/// Compressed weights are their kept values, in lines padded to `sparse_padding` of k, and then their metadata. A piece
/// of that has a word for each thread of a warpgroup, and covers 64 lines to `metadata_depth`. Pieces are ordered by
/// depth, then by line.
inline constexpr int sparse_padding = 256;
inline constexpr int metadata_depth = 64;
inline constexpr int metadata_piece_bytes = warpgroup_lanes * sizeof(Word);

/// At each depth. The spare ones are for the tallest tile to overhang.
LW_HD constexpr int metadata_pieces(int lines) { return ceil_div(lines, int{wgmma_rows}) + 3; }

LW_HD constexpr Form plain_copy_form() {
  return {.family = Family::bulk_copy, .cache_hint = true, .direction = Direction::load};
}

/// A stage holds A, then B, then any metadata.
LW_HD constexpr int stage_bytes(const Config& config) {
  const int metadata = config.sparse ? round_up(config.tile.block.m * config.tile.block.k / 8, shared_alignment) : 0;
  return stage_tile(config, Operand::a).bytes() + stage_tile(config, Operand::b).bytes() + metadata;
}

/// After TMA's stages come their barriers and notes, in a size that keeps the epilogue's strips aligned.
inline constexpr int ring_tail_bytes = shared_alignment;

/// A strip is the piece of a 16-bit D that a warp passes through shared memory at a time.
inline constexpr int strip_rows = 16;
inline constexpr int widest_strip_cols = widest_slab_bytes / bytes(Type::bf16);

LW_HD constexpr int strip_cols_within(const Config& config, int most) {
  while (stored_width(config) % most != 0) most /= 2;
  return most;
}

/// Warps whose strips TMA stores as one box. An exchanged strip is a quarter of a cache line in each of D's rows.
LW_HD constexpr int warps_per_box(const Config& config) { return config.exchanged() ? warpgroup_warps : 1; }

/// A cluster that splits k deals out a tile's boxes, so they are as small as whole cache lines of D allow.
LW_HD constexpr int dealt_strip_cols(const Config& config) {
  return strip_cols_within(config, widest_strip_cols / warps_per_box(config));
}

/// Where a block receives the others' parts of the boxes that it is dealt.
LW_HD constexpr int inbox_bytes(const Config& config) {
  const int parts = config.tile.cluster.k;
  if (parts == 1) return 0;
  const int box_sums = warps_per_box(config) * strip_rows * dealt_strip_cols(config);
  const int boxes = config.tile.block.m * config.tile.block.n / box_sums;
  return round_up(ceil_div(boxes, parts) * (parts - 1) * box_sums * bytes(sum_type(config.type)), shared_alignment);
}

LW_HD constexpr int ring_bytes(const Config& config) {
  return config.tile.stages * stage_bytes(config) + (uses_tma(config.pipeline) ? ring_tail_bytes : 0);
}

LW_HD constexpr int pipeline_bytes(const Config& config) { return ring_bytes(config) + inbox_bytes(config); }

/// TMA reads one strip while the warp writes the next.
LW_HD constexpr int strips_per_warp(EpilogueKind kind) {
  if (kind == EpilogueKind::direct) return 0;
  return kind == EpilogueKind::tma ? 2 : 1;
}

/// The widest, or for the tma store half that where it makes room for a stage that a short ring needs.
LW_HD constexpr int strip_room_cols(const Config& config) {
  if (config.tile.cluster.k > 1) return config.exchanged() ? widest_strip_cols / 2 : widest_strip_cols;
  constexpr int usual_bytes = strips_per_warp(EpilogueKind::tma) * strip_rows * widest_slab_bytes;
  const int room = limits_of(config.arch).shared_bytes_per_block - pipeline_bytes(config);
  const bool cramped = config.tile.stages <= 4 && consumer_warps(config) * usual_bytes > room;
  return config.epilogue == EpilogueKind::tma && cramped ? widest_strip_cols / 2 : widest_strip_cols;
}

/// Of the strips that each warp of the tma store has.
LW_HD constexpr int tma_strip_bytes(Config config) {
  config.epilogue = EpilogueKind::tma;
  return strips_per_warp(config.epilogue) * shared_tile(strip_rows, strip_room_cols(config), Type::bf16).bytes();
}

LW_HD constexpr SharedTile strip_tile(const Config& config) {
  const bool dealt = config.tile.cluster.k > 1;
  const int cols = dealt ? dealt_strip_cols(config) : strip_cols_within(config, strip_room_cols(config));
  const SharedTile dense = shared_tile(strip_rows, cols, config.out == Type::f16 ? Type::f16 : Type::bf16);
  return dense.swizzled(dense.line_bytes());
}

/// What one TMA store writes. Its lines are D's rows.
LW_HD constexpr SharedTile box_tile(const Config& config) {
  const SharedTile strip = strip_tile(config);
  if (!config.exchanged()) return strip;
  return shared_tile(warps_per_box(config) * strip.rows, strip.cols, strip.type, Order::col)
      .swizzled(widest_slab_bytes);
}

LW_HD constexpr Geometry strip_geometry(const Config& config) {
  const SharedTile strip = strip_tile(config);
  return {Role::accumulator, strip.rows, strip.cols, bits(strip.type)};
}

/// Narrow strips come in proportionally more buffers, so that as many bytes are on their way.
LW_HD constexpr int strips_per_warp(const Config& config) {
  if (config.epilogue != EpilogueKind::tma) return strips_per_warp(config.epilogue);
  return tma_strip_bytes(config) / strip_tile(config).bytes();
}

LW_HD constexpr int epilogue_bytes(const Config& config) {
  return consumer_warps(config) * strips_per_warp(config) * strip_tile(config).bytes();
}

/// A thread's sums, once any gating has halved them.
LW_HD constexpr int stored_sums(const Config& config) {
  return config.tile.warp.m * stored_width(config) / consumer_lanes(config);
}

/// A thread's sums that are stored together. For TMA they fill half the strips, which share one fence while it reads
/// the other half.
LW_HD constexpr int group_sums(const Config& config) {
  if (config.epilogue != EpilogueKind::tma) return 16;
  return strips_per_warp(config) / 2 * strip_rows * strip_tile(config).cols / warp_lanes;
}

/// Whether the direct store writes a group as whole cache lines: see `WideRows`.
LW_HD constexpr bool fills_lines(const Config& config) {
  return uses_wgmma(config.pipeline) && !is_half(config.out) && !config.exchanged() && stored_width(config) % 32 == 0;
}

LW_HD constexpr int store_groups(const Config& config) { return ceil_div(stored_sums(config), group_sums(config)); }

/// That fit in spare registers: see `Backlog`. Strips wait narrowed, unless the epilogue changes the sums; those wait
/// unfinished, so that the tensor cores do not wait for that either.
LW_HD constexpr int held_groups(const Config& config, bool changes_sums) {
  const bool tma = config.epilogue == EpilogueKind::tma;
  if (config.pipeline != PipelineKind::wgmma || config.tile.cluster.k > 1 || promotes(config) ||
      stored_sums(config) < 64 || (!tma && (!fills_lines(config) || splits_every_tile(config.partition))))
    return 0;
  const int spare = register_budget(config) - accumulator_registers(config) - (changes_sums ? 72 : 36) -
                    (tma ? 0 : config.tile.warp.m / 16);
  const int fitting = spare > 0 ? spare / (group_sums(config) / (tma && !changes_sums ? 2 : 1)) : 0;
  const int most = tma || store_groups(config) < 4 ? store_groups(config) : 4;  // A longer queue spills as it moves up.
  return fitting < most ? fitting : most;
}

LW_HD constexpr int shared_bytes(const Config& config) { return pipeline_bytes(config) + epilogue_bytes(config); }

/// Stream-K keeps a flag beside each warp's sums, in a cache line of its own if the workspace is aligned to one.
inline constexpr int relay_flag_bytes = 128;

/// A slot holds one block's part of a tile's sums.
LW_HD constexpr int slot_sums(const Tile& tile) { return tile.block.m * tile.block.n; }

LW_HD constexpr int slot_bytes(const Config& config) {
  const int flags = config.partition == PartitionKind::stream_k ? warps_per_team(config) : 0;
  return slot_sums(config.tile) * bytes(sum_type(config.type)) + flags * relay_flag_bytes;
}

/// The slots of a cluster's blocks lie side by side.
template <class Int>
LW_HD constexpr Int slot_of(Int cluster_slot, int cluster_blocks, int rank) {
  return cluster_slot * cluster_blocks + rank;
}

/// Under split-K, the cluster slots that each tile has. Atomic parts share one.
LW_HD constexpr int slots_per_tile(bool atomic, int parts) { return atomic ? 1 : parts; }

/// The kernel that adds up split tiles gives each thread a run of neighbouring columns.
inline constexpr int finish_threads = 128;
inline constexpr int finish_run = 4;

LW_HD constexpr int finish_blocks(const Tile& tile) { return ceil_div(slot_sums(tile), finish_threads * finish_run); }

}  // namespace lw::gemm
