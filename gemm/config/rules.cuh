// Which configurations make a kernel. The host checks these rules before compiling, and the kernel while compiling.
#pragma once

#include <lanewise/gemm/config/memory.cuh>
#include <lanewise/gemm/config/params.cuh>
#include <lanewise/ptx_atoms/rules.cuh>

namespace lw::gemm {

inline constexpr int largest_block_side = 512;
inline constexpr int least_stages = 2;
inline constexpr int most_stages = 16;
inline constexpr int largest_cluster_side = 4;
inline constexpr int largest_cluster = 8;

LW_HD constexpr bool takes(PipelineKind pipeline, Type type) {
  if (pipeline == PipelineKind::simt) return type == Type::f32;
  if (pipeline == PipelineKind::registers) return is_half(type);
  if (pipeline == PipelineKind::tcgen05) return is_half(type) || type == Type::e4m3;
  return is_input(type) && type != Type::f32 && (type != Type::f64 || pipeline == PipelineKind::mma);
}

/// The first with both ldmatrix and an mma for `type`. CUDA cores, for f32, start there too.
LW_HD constexpr int oldest_sm(Type type) {
  return is_one_of(type, Type::f16, Type::s8, Type::f32) ? 75 : is_fp8(type) ? 89 : 80;
}

LW_HD constexpr bool runs_on(Arch arch, PipelineKind pipeline, Type type) {
  if (pipeline == PipelineKind::tcgen05) return has_tensor_memory(arch);
  return uses_wgmma(pipeline) ? supports(arch, {.family = Family::wgmma}) : arch.sm >= oldest_sm(type);
}

/// Warp tiles on tensor cores are multiples of this wide.
LW_HD constexpr int width_step(const Config& config) {
  return uses_wgmma(config.pipeline) && is_float(config.type) ? 8 : 16;
}

/// Registers that a multiplying thread cannot do without: its sums, its operands and some for addresses.
LW_HD constexpr int least_registers(const Config& config) {
  const Shape thread = config.tile.thread;
  if (config.pipeline != PipelineKind::simt) return accumulator_registers(config) + 2 * scaled_rows(config) + 32;
  return accumulator_registers(config) + (thread.m + thread.n) * thread.k + 16;
}

namespace detail {

LW_HD constexpr bool within(int value, int least, int most) { return value >= least && value <= most; }
LW_HD constexpr bool divides(int part, int whole) { return part > 0 && whole > 0 && whole % part == 0; }

LW_HD constexpr int simt_threads(const Tile& tile, Shape part) {
  return part.m / tile.thread.m * (part.n / tile.thread.n);
}

LW_HD constexpr bool fills_slabs(const Config& config, const SharedTile& tile) {
  return divides(widest_slab_bytes, tile.line_bytes()) ||
         ((config.sparse || !uses_tma(config.pipeline)) && tile.line_bytes() == widest_slab_bytes / 2);
}

LW_HD constexpr int dense_bytes(const SharedTile& tile) { return tile.lines() * tile.line_bytes(); }
LW_HD constexpr int pass_bytes(const Config& config) { return threads(config) * config.tile.copy_bytes; }

/// A swizzle repeats every 8 lines, so a thread that steps by a multiple of 8 keeps its place in it.
LW_HD constexpr bool copies_whole_lines(const Config& config, const SharedTile& tile) {
  return divides((tile.swizzle.bits > 0 ? 8 : 1) * tile.slab_bytes, pass_bytes(config)) &&
         divides(pass_bytes(config), tile.lines() * tile.slab_bytes);
}

LW_HD constexpr bool makes_boxes(const Config& config, Operand operand) {
  return divides(8 * sharers(as_loaded(config).tile, operand) * boxes_down(config, operand),
                 stage_tile(config, operand).lines()) &&
         is_box_side(box_lines(config, operand));
}

/// A thread's next copy must be as far on in the gate, or in up, as every other thread's.
LW_HD constexpr bool loads_halves(const Config& config) {
  const Tile& tile = config.tile;
  if (uses_tma(config.pipeline)) return tile.warp.n == tile.block.n && tile.cluster.m != 3;
  return divides(pass_bytes(config) / stage_tile(config, Operand::b).slab_bytes, stored_width(config));
}

}  // namespace detail

static_assert(largest_block_side == 512 && least_stages == 2 && most_stages == 16 && largest_cluster_side == 4 &&
                  largest_cluster == 8 && most_combined == 4 && most_block_threads == 1024 && largest_box_side == 256 &&
                  wgmma_rows == 64 && widest_wgmma_n == 256 && slice_bytes == 32 && widest_slab_bytes == 128 &&
                  scale_block == 128 && split_plane_step == 128 && sparse_padding == 256 && tensor_rows == 128,
              "Reword the rules below.");

// RULE(name, holds, the rule, how this configuration breaks it, up to three numbers for that).
// Each rule may assume those before it. static_assert takes only a literal, hence the macro, and the figures in words.
// clang-format off
#define LW_GEMM_RULES(RULE) \
  RULE(type, takes(config.pipeline, config.type), \
       "f32 needs the simt pipeline and f64 the mma pipeline; registers takes f16 and bf16, and tcgen05 e4m3 too; the rest take f16, bf16, tf32, fp8 and s8", "", 0) \
  RULE(mixed_types, config.b_type == Type::none || (is_fp8(config.type) && is_fp8(config.b_type)), \
       "A and B may differ in type only if both are fp8", "", 0) \
  RULE(output, gives(config.type, config.out), \
       "D must be f64 where A and B are, and otherwise f32, f16, bf16 or, for s8, s32", "", 0) \
  RULE(arch, runs_on(config.arch, config.pipeline, config.type), \
       "wgmma needs sm_90, tcgen05 sm_100, sm_103 or sm_110, fp8 sm_89 or later, bf16, tf32 and f64 sm_80 or later, and every kernel sm_75 or later", "the target is sm_{}", config.arch.sm) \
  RULE(order, !needs_k_contiguous(config.type) || (k_is_contiguous(config, Operand::a) && k_is_contiguous(config, Operand::b)), \
       "A kernel for tf32, fp8 or s8 must read A and B with k contiguous", "", 0) \
  RULE(combined, detail::within(config.a_count, 1, staged ? most_combined : 1) && detail::within(config.b_count, 1, staged ? most_combined : 1), \
       "Only the registers pipeline combines tensors, up to 4 for A and 4 for B", "there are {} and {}", config.a_count, config.b_count) \
  RULE(store, config.epilogue == EpilogueKind::direct || (is_half(config.out) && !simt && (config.epilogue != EpilogueKind::tma || tma)), \
       "The staged store needs tensor cores and a 16-bit D, and the tma store needs wgmma or tcgen05 too", "", 0) \
  RULE(exchange, !config.exchanged() || (wgmma && config.epilogue != EpilogueKind::staged), \
       "Exchanged operands need wgmma, and the tma or direct store", "", 0) \
  RULE(sparse, !config.sparse || (config.exchanged() && (is_half(config.type) || is_fp8(config.type)) && config.a_order == Order::row && config.scaling <= Scaling::row), \
       "Sparse weights are wgmma's A, so they need exchanged operands, and f16, bf16 or fp8 without block scales", "", 0) \
  RULE(gated, !config.gated || (!simt && !staged && !config.exchanged() && !cuts_k(config) && sum_type(config.type) == Type::f32 && config.b_order == Order::col && config.scaling <= Scaling::row), \
       "A gated kernel runs on tensor cores with f32 sums, takes its operands as given, and does not split k", "", 0) \
  RULE(tensor_kind, !tensor || (config.b_type == Type::none && config.scaling <= Scaling::row && config.partition != PartitionKind::stream_k), \
       "tcgen05 takes A and B of one type, and neither block scales, f32tc nor stream-K", "", 0) \
  RULE(tensor_pair, !tensor || tile.cluster == Cluster{} || (tile.cluster == Cluster{2, 1} && !config.gated), \
       "For tcgen05 the cluster is 1x1, or if it is not gated 2x1 for a pair", "it is {}x{}x{}", tile.cluster.m, tile.cluster.n, tile.cluster.k) \
  RULE(tensor_block, !tensor || (block.m == tensor_rows && detail::divides(16, block.n) && block.n <= widest_wgmma_n), \
       "For tcgen05 a block's m is 128, and its n a multiple of 16 up to 256", "it is {}x{}", block.m, block.n) \
  RULE(tensor_warps, !tensor || (warp.m == wgmma_rows && warp.n == block.n), \
       "Two warpgroups store a tcgen05 block, so the warp tile has 64 rows and the block's n", "it is {}x{}", warp.m, warp.n) \
  RULE(size, detail::within(block.m, 4, largest_block_side) && detail::within(block.n, 4, largest_block_side) && detail::within(block.k, 4, 256) && (block.m | block.n | block.k) % 4 == 0, \
       "A block's sides must be multiples of 4, with m and n up to 512 and k up to 256", "it is {}x{}x{}", block.m, block.n, block.k) \
  RULE(stages, detail::within(tile.stages, least_stages, staged ? least_stages : most_stages), \
       "There must be from 2 to 16 stages, and just 2 in the registers pipeline", "there are {}", tile.stages) \
  RULE(no_thread_tile, simt || thread == Shape{}, \
       "Only f32 on CUDA cores has a thread tile, as a tensor-core instruction fixes each thread's part", "{}x{}x{} was given", thread.m, thread.n, thread.k) \
  RULE(thread_divides, !simt || (detail::divides(thread.m, block.m) && detail::divides(thread.n, block.n) && detail::divides(thread.k, block.k)), \
       "The thread tile must divide the block on every side", "it is {}x{}x{}", thread.m, thread.n, thread.k) \
  RULE(simt_threads, !simt || detail::simt_threads(tile, block) <= most_block_threads, \
       "A block holds at most 1024 threads", "{} threads are needed at {}x{} sums each", detail::simt_threads(tile, block), thread.m, thread.n) \
  RULE(whole_warps, !simt || detail::divides(warp_lanes, detail::simt_threads(tile, block)), \
       "A block must be whole warps of 32 threads", "the thread tile makes {} threads", detail::simt_threads(tile, block)) \
  RULE(warp_divides, detail::divides(warp.m, block.m) && detail::divides(warp.n, block.n) && warp.k == block.k, \
       "The warp tile's m and n must divide the block's, and its k must equal the block's", "it is {}x{}x{}", warp.m, warp.n, warp.k) \
  RULE(warp_lanes, !simt || (detail::divides(thread.m, warp.m) && detail::divides(thread.n, warp.n) && detail::simt_threads(tile, warp) == warp_lanes), \
       "A warp tile must be exactly 32 thread tiles", "{}x{} is not", warp.m, warp.n) \
  RULE(warp_shape, simt || (detail::divides(16, warp.m) && detail::divides(width_step(config), warp.n)), \
       "On tensor cores a warp tile's m and n must be multiples of 16, or n of 8 for wgmma on floats", "it is {}x{}", warp.m, warp.n) \
  RULE(warpgroup_shape, !wgmma || (detail::divides(wgmma_rows, warp.m) && warp.n <= widest_wgmma_n), \
       "For wgmma the warp tile is a warpgroup's, so its m must be a multiple of 64 and its n at most 256", "it is {}x{}", warp.m, warp.n) \
  RULE(gated_width, !config.gated || detail::divides(16, warp.n), \
       "A gated warp tile is half gate and half up, so its n must be a multiple of 16", "it is {}", warp.n) \
  RULE(scale_blocks, config.scaling != Scaling::block || (is_fp8(config.type) && detail::divides(config.exchanged() ? warp.m : warp.n, scale_block) && scaled_rows(config) <= 8 && (wgmma || detail::divides(block.k, scale_block))), \
       "Block scales need fp8, and a warp tile that lies within 128 of B's columns and, if it is exchanged, 32 of A's rows; without wgmma k must divide 128", "it is {}x{}x{}", warp.m, warp.n, warp.k) \
  RULE(split_planes, config.scaling != Scaling::split || (config.type == Type::f16 && !staged && detail::divides(block.k, split_plane_step)), \
       "f32tc multiplies f16 halves, in stages whose k divides 128", "it is {}", block.k) \
  RULE(sparse_stage, !config.sparse || (detail::divides(block.k, sparse_padding) && block.m <= 256), \
       "A sparse block's k must divide 256, and its m be at most 256", "it is {}x{}x{}", block.m, block.n, block.k) \
  RULE(sparse_promotion, !config.sparse || !promotes(config) || block.k == promotion_depth(config), \
       "Sparse fp8 sums are promoted every 256 of k, which must be the block's k", "it is {}", block.k) \
  RULE(threads, wgmma || threads(config) <= most_block_threads, \
       "A block holds at most 1024 threads", "{} threads are needed at {}x{} sums a warp", threads(config), warp.m, warp.n) \
  RULE(warpgroups, !wgmma || consumers(tile) <= (teams(config) == 2 ? 1 : 3), \
       "A block's tile holds at most 3 warp tiles for wgmma, and 1 for pingpong", "this one holds {}", consumers(tile)) \
  RULE(instruction_registers, !wgmma || consumers(tile) < 3 || warp.n <= 192, \
       "ptxas fits each wgmma in the 128 registers that 512 threads start with, so with 3 warp tiles n is at most 192", "it is {}", warp.n) \
  RULE(alternation, teams(config) == 1 || !one_tile_each(config.partition), \
       "pingpong needs a partitioner that gives a block several tiles, such as persistent", "", 0) \
  RULE(registers, least_registers(config) <= register_budget(config), \
       "A thread's sums and operands must fit in its registers", "they need {}, and each of {} threads can have {}", least_registers(config), threads(config), register_budget(config)) \
  RULE(depth, simt || detail::divides(2 * slice_bytes, block.k * bytes(config.type)), \
       "A stage must be an even number of 32-byte multiplies deep", "k = {} is {} bytes", block.k, block.k * bytes(config.type)) \
  RULE(slabs, simt || (detail::fills_slabs(config, a()) && detail::fills_slabs(config, b()) && (!config.sparse || block.k * bytes(config.type) >= widest_slab_bytes)), \
       "The swizzle needs a stage's lines to be a multiple of 128 bytes long, or without TMA exactly 64", "A's are {} bytes and B's {}", a().line_bytes(), b().line_bytes()) \
  RULE(slab_origin, !wgmma || config.b_order == Order::col || warp.n == block.n || detail::divides(64, warp.n), \
       "Where B has n contiguous, wgmma needs a warp tile whose n is the block's, or a multiple of 64", "it is {}", warp.n) \
  RULE(copy_size, tile.copy_bytes == chunk_bytes || (!tma && !staged && copies(chunk_copy_form(tile.copy_bytes), tile.copy_bytes) && tile.copy_bytes >= bytes(config.type)), \
       "cp.async copies whole elements 4, 8 or 16 bytes at a time, and the other loads take only 16", "{} was asked for", tile.copy_bytes) \
  RULE(copies_a, tma || detail::divides(detail::pass_bytes(config), detail::dense_bytes(a())), \
       "Each thread must copy the same number of whole pieces of A", "its stage is {} bytes over {} threads in {}-byte pieces", detail::dense_bytes(a()), threads(config), tile.copy_bytes) \
  RULE(copies_b, tma || detail::divides(detail::pass_bytes(config), detail::dense_bytes(b())), \
       "Each thread must copy the same number of whole pieces of B", "its stage is {} bytes over {} threads in {}-byte pieces", detail::dense_bytes(b()), threads(config), tile.copy_bytes) \
  RULE(copy_lines, tma || (detail::copies_whole_lines(config, a()) && detail::copies_whole_lines(config, b())), \
       "One copy by every thread must cover an equal share of a stage's lines, in eights on tensor cores", "it covers {} bytes, with lines of {} in A and {} in B", detail::pass_bytes(config), a().slab_bytes, b().slab_bytes) \
  RULE(cluster, detail::within(tile.cluster.m, 1, largest_cluster_side) && detail::within(tile.cluster.n, 1, largest_cluster_side) && detail::within(tile.cluster.k, 1, largest_cluster) && tile.cluster.size() <= (tma ? largest_cluster : 1), \
       "A cluster needs wgmma or tcgen05, and holds at most 4 blocks along m or n, and 8 in all", "it is {}x{}x{}", tile.cluster.m, tile.cluster.n, tile.cluster.k) \
  RULE(cluster_split, tile.cluster.k == 1 || one_tile_each(config.partition), \
       "A cluster that splits k sums one tile, so it needs the plain or grouped partitioner", "", 0) \
  RULE(boxes, !tma || (detail::makes_boxes(config, Operand::a) && detail::makes_boxes(config, Operand::b)), \
       "TMA needs each block's share of a stage to be a multiple of 8 lines, and at most 256", "A's is {} and B's {}", box_lines(config, Operand::a), box_lines(config, Operand::b)) \
  RULE(gated_loads, !config.gated || detail::loads_halves(config), \
       "Gate and up are loaded apart, so wgmma needs a warp tile as wide as the block and no cluster of 3 along m, and mma a copy by every thread that divides half a warp tile", "it is {}x{}", warp.m, warp.n) \
  RULE(band, detail::divides(tile.cluster.m, tile.band) && tile.band <= 1024, \
       "The band must be a multiple of the cluster's m, from 1 to 1024", "it is {}", tile.band) \
  RULE(shared, shared_bytes(config) <= limits_of(config.arch).shared_bytes_per_block, \
       "The stages must fit in a block's shared memory", "they need {} bytes, and sm_{} allows {}", shared_bytes(config), config.arch.sm, limits_of(config.arch).shared_bytes_per_block)
// clang-format on

#define LW_RULE_NAME(name, ...) name,
enum class TileRule : unsigned char { none, LW_GEMM_RULES(LW_RULE_NAME) };
#undef LW_RULE_NAME

struct Violation {
  TileRule rule = TileRule::none;
  const char* name = "";
  const char* sentence = "";
  const char* breach = "";  ///< Empty, or a clause with a {} for each of its numbers.
  int numbers[3] = {};
};

/// The first rule that `config` breaks.
// NOLINTNEXTLINE(readability-function-cognitive-complexity,readability-function-size)
LW_HD constexpr Violation first_violation(const Config& config) {
  using namespace detail;
  const Tile tile = config.tile;
  const Shape block = tile.block;
  const Shape warp = tile.warp;
  const Shape thread = tile.thread;
  const bool wgmma = uses_wgmma(config.pipeline);
  const bool tma = uses_tma(config.pipeline);
  const bool tensor = config.pipeline == PipelineKind::tcgen05;
  const bool simt = config.pipeline == PipelineKind::simt;
  const bool staged = config.pipeline == PipelineKind::registers;
  const auto a = [&] { return stage_tile(config, Operand::a); };
  const auto b = [&] { return stage_tile(config, Operand::b); };
#define LW_RULE_TEST(name, holds, text, breach, ...) \
  if (const bool kept = (holds); !kept) return {TileRule::name, #name, text, breach, {__VA_ARGS__}};
  LW_GEMM_RULES(LW_RULE_TEST)
#undef LW_RULE_TEST
  return {};
}

LW_HD constexpr bool is_legal(const Config& config) { return first_violation(config).rule == TileRule::none; }

/// Fails to compile with the broken rule's sentence. The compiler prints the rule's numbers beside it.
template <TileRule Broken, int... Numbers>
struct Require {
#define LW_RULE_ASSERT(name, holds, text, ...) static_assert(Broken != TileRule::name, text);
  LW_GEMM_RULES(LW_RULE_ASSERT)
#undef LW_RULE_ASSERT
};

#undef LW_GEMM_RULES

/// `config`, or if it is illegal a harmless one. Parts work from this, so that an illegal configuration gives its
/// rule's one error and no others.
LW_HD constexpr Config legal_or_stand_in(const Config& config) {
  if (is_legal(config)) return config;
  return {.pipeline = config.pipeline,
          .epilogue = config.epilogue,
          .tile = {.block = {64, 64, 64}, .warp = {64, 64, 64}, .thread = {8, 16, 1}}};
}

}  // namespace lw::gemm
