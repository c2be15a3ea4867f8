// Which configurations make a kernel. The host checks these rules before compiling, and the kernel while compiling.
#pragma once

#include <lanewise/gemm/config.cuh>

namespace lw::gemm {
namespace detail {

LW_HD constexpr bool within(int value, int least, int most) { return value >= least && value <= most; }
LW_HD constexpr bool divides(int part, int whole) { return part > 0 && whole > 0 && whole % part == 0; }

LW_HD constexpr bool fills_slabs(const Config& config, Operand operand) {
  const SharedTile tile = stage_tile(config, operand);
  return divides(widest_slab_bytes, tile.line_bytes()) ||
         (config.pipeline == PipelineKind::mma && tile.line_bytes() == widest_slab_bytes / 2);
}

LW_HD constexpr bool copies_evenly(const Config& config, Operand operand) {
  const SharedTile tile = stage_tile(config, operand);
  return divides(threads(config) * chunk_bytes, tile.slab_stride()) &&
         divides(8 * tile.slab_bytes, threads(config) * chunk_bytes);
}

LW_HD constexpr bool makes_boxes(const Config& config, Operand operand) {
  return divides(8 * sharers(config.tile, operand), stage_tile(config, operand).lines()) &&
         box_lines(config, operand) <= 256;
}

}  // namespace detail

// Each rule may assume those before it. static_assert takes only a literal, hence the macro.
// clang-format off
#define LW_GEMM_RULES(RULE) \
  RULE(type, is_half(config.type), "the element type must be bf16 or f16") \
  RULE(size, within(block.m, 16, 512) && within(block.n, 16, 512) && within(block.k, 32, 256), \
       "the block's m and n must be from 16 to 512, and its k from 32 to 256") \
  RULE(stages, within(tile.stages, 2, 16), "there must be from 2 to 16 stages") \
  RULE(warp_divides, divides(warp.m, block.m) && divides(warp.n, block.n) && warp.k == block.k, \
       "the warp tile's m and n must divide the block's, and its k must equal the block's") \
  RULE(warp_shape, divides(16, warp.m) && divides(16, warp.n), "the warp tile's m and n must be multiples of 16") \
  RULE(warpgroup_shape, !wgmma || (divides(64, warp.m) && warp.n <= 256), \
       "for wgmma the warp tile is a warpgroup's, so its m must be a multiple of 64 and its n at most 256") \
  RULE(threads, consumers(tile) <= (wgmma ? 3 : 32), \
       "a block holds at most 32 warp tiles for mma and 3 for wgmma, so use a larger warp tile") \
  RULE(registers, accumulator_registers(config) + 32 <= register_budget(config), \
       "the sums leave a thread too few registers, so use a smaller block or warp tile") \
  RULE(slabs, fills_slabs(config, Operand::a) && fills_slabs(config, Operand::b), \
       "the block's extent along each operand's contiguous index must be a multiple of 64, or 32 for mma") \
  RULE(slab_origin, !wgmma || config.b_order == Order::col || divides(64, warp.n), \
       "where B has n contiguous, wgmma needs a warp tile whose n is a multiple of 64") \
  RULE(depth, divides(32, block.k), "the block's k must be a multiple of 32") \
  RULE(copies, wgmma || (copies_evenly(config, Operand::a) && copies_evenly(config, Operand::b)), \
       "the threads must share a stage's 16-byte copies evenly, 8 lines or more at a time, so use 4 or 8 warps") \
  RULE(cluster, within(tile.cluster.m, 1, 4) && within(tile.cluster.n, 1, 4) && tile.cluster.size() <= (wgmma ? 8 : 1), \
       "a cluster needs the wgmma pipeline, and holds at most 4 blocks a side and 8 in all") \
  RULE(boxes, !wgmma || (makes_boxes(config, Operand::a) && makes_boxes(config, Operand::b)), \
       "each block's share of a stage must be a multiple of 8 lines, and at most 256, so change the cluster or block") \
  RULE(band, divides(tile.cluster.m, tile.band) && tile.band <= 1024, \
       "the band must be a multiple of the cluster's m, and at most 1024")
// clang-format on

#define LW_RULE_NAME(name, holds, text) name,
enum class TileRule : unsigned char { none, LW_GEMM_RULES(LW_RULE_NAME) };
#undef LW_RULE_NAME

struct Violation {
  TileRule rule = TileRule::none;
  const char* sentence = "";
};

/// The first rule that `config` breaks. Whether its shared memory fits is a matter for the GPU at hand.
LW_HD constexpr Violation first_violation(const Config& config) {  // NOLINT(readability-function-cognitive-complexity)
  using namespace detail;
  const Tile tile = config.tile;
  const Shape block = tile.block;
  const Shape warp = tile.warp;
  const bool wgmma = config.pipeline == PipelineKind::wgmma;
#define LW_RULE_TEST(name, holds, text) \
  if (const bool kept = (holds); !kept) return {TileRule::name, text};
  LW_GEMM_RULES(LW_RULE_TEST)
#undef LW_RULE_TEST
  return {};
}

/// Fails to compile, with the broken rule's sentence, unless `C` is legal.
template <Config C>
LW_HD constexpr bool require_legal() {
  constexpr TileRule broken = first_violation(C).rule;
#define LW_RULE_ASSERT(name, holds, text) static_assert(broken != TileRule::name, text);
  LW_GEMM_RULES(LW_RULE_ASSERT)
#undef LW_RULE_ASSERT
  return broken == TileRule::none;
}

#undef LW_GEMM_RULES

}  // namespace lw::gemm
