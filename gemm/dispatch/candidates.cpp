#include <lanewise/gemm/dispatch/candidates.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/ptx_atoms/h100.cuh>

namespace lw::gemm {
namespace {

std::vector<Shape> blocks_of(const std::vector<std::pair<int, std::vector<int>>>& widths_by_height, int k) {
  std::vector<Shape> blocks;
  for (const auto& [m, widths] : widths_by_height) {
    for (const int n : widths) blocks.push_back({m, n, k});
  }
  return blocks;
}

/// Blocks that suit a pipeline. Those that the type makes illegal drop out later.
std::vector<Shape> usual_blocks(PipelineKind pipeline, Type type) {
  const int k = usual_depth(type);
  switch (pipeline) {
    case PipelineKind::wgmma:
      // Many widths, so that some count of tiles just fills the GPU's last wave.
      return blocks_of({{128, {256, 224, 192, 160, 144, 128, 112, 96, 80, 64, 32}},
                        {256, {192, 160, 144, 128}},
                        {192, {192, 160, 144, 128}},
                        {64, {256, 192, 160, 128, 112, 96, 80, 64, 48, 32, 16}}},
                       k);
    case PipelineKind::pingpong:
      return blocks_of({{128, {128, 192, 208}}, {192, {128}}, {64, {128}}}, k);
    case PipelineKind::tcgen05:
      return blocks_of({{tensor_rows, {256, 192, 128, 64, 32}}}, k);
    case PipelineKind::simt:
      return {{128, 128, 16}, {64, 128, 16}, {64, 64, 16}, {32, 32, 16}};
    case PipelineKind::registers:
      return {{128, 128, k / 2}, {64, 64, k / 2}};
    case PipelineKind::mma:
      break;
  }
  std::vector<Shape> blocks;
  if (type == Type::f64) blocks.push_back({128, 128, 2 * k});
  for (const int depth : {k, k / 2}) {  // The shallow ones are for GPUs with less shared memory.
    for (const auto& [m, n] : {std::pair{128, 256}, {128, 128}, {64, 128}, {64, 64}, {32, 64}}) {
      if (type != Type::f64 || n < 256) blocks.push_back({m, n, depth});
    }
  }
  return blocks;
}

std::vector<Shape> exchanged_blocks(PipelineKind pipeline, Type type) {
  const int k = usual_depth(type);
  if (pipeline == PipelineKind::pingpong) return blocks_of({{128, {104, 128, 160, 200}}}, k);
  return blocks_of({{64, {8, 16, 24, 32, 40, 48, 64, 80}},
                    {128, {8,   16,  32,  48,  72,  80,  88,  96,  104, 112, 120, 136,
                           144, 152, 160, 168, 176, 184, 192, 200, 208, 224, 240, 256}},
                    {192, {64, 80, 144, 160, 176, 192, 208}},
                    {256, {32, 128, 136, 144, 160, 176, 200}}},
                   k);
}

/// Each block and the operands that it is for.
std::vector<Choice> blocks_and_operands(const Problem& problem, const Choice& choice) {
  const PipelineKind pipeline = choice.pipeline.value_or(PipelineKind::mma);
  const bool open = !choice.block && !choice.warp && uses_wgmma(pipeline);
  std::vector<Choice> found;
  const auto add = [&](const std::vector<Shape>& blocks, std::optional<Operands> operands) {
    for (const Shape block : blocks) {
      found.emplace_back(choice).block = block;
      found.back().operands = operands;
      // A small tile's stage is over so soon that its barriers count, so it is tried twice as deep.
      // Sparse weights halve a stage's time again.
      const int deepest = !open ? 1 : (block.m + block.n <= 144 ? 2 : 1) * (problem.sparse ? 2 : 1);
      for (int times = 2; times <= deepest; times *= 2) {
        found.push_back(found.back());
        found.back().block = {block.m, block.n, times * block.k};
      }
    }
  };
  const bool only_exchanged = open && (choice.operands ? choice.operands == Operands::exchanged : problem.sparse);
  if (!only_exchanged) add(blocks_to_try(pipeline, problem.type, choice), choice.operands);
  // Without TMA, a transposed store of 16-bit elements fills only half of each sector.
  const bool stores_well = !is_half(problem.output()) || suits_tma_store(problem);
  if (only_exchanged || (open && !choice.operands && stores_well))
    add(exchanged_blocks(pipeline, problem.type), Operands::exchanged);
  return found;
}

std::vector<std::optional<Cluster>> clusters_to_try(const Choice& choice) {
  const PipelineKind pipeline = choice.pipeline.value_or(PipelineKind::mma);
  if (!choice.cluster && pipeline == PipelineKind::tcgen05) return {Cluster{}, Cluster{2, 1}};
  if (choice.cluster || !uses_wgmma(pipeline)) return {choice.cluster};
  const Shape block = choice.block.value_or(Shape{});
  const bool exchanged = choice.operands == Operands::exchanged;
  std::vector<std::optional<Cluster>> clusters{Cluster{}, Cluster{2, 1}, Cluster{1, 2}};
  if (choice.splits || splits_every_tile(choice.partition.value_or(PartitionKind::plain))) return {Cluster{}};
  if (choice.partition == PartitionKind::stream_k) return clusters;
  if (block.n > 32) clusters.emplace_back(Cluster{2, 2});
  if (pipeline == PipelineKind::pingpong) return clusters;
  if (block.n > 32 && exchanged) clusters.insert(clusters.end(), {Cluster{1, 3}, Cluster{1, 4}});
  if (block.n > 32 && block.n <= 192 && block.m <= 192 && !exchanged)
    clusters.insert(clusters.end(), {Cluster{2, 4}, Cluster{4, 2}});
  if (!one_tile_each(choice.partition.value_or(PartitionKind::plain))) return clusters;
  for (const int parts : {2, 3, 4, 8}) {
    if (block.m * block.n <= (parts == 2 ? 128 * 208 : parts == 8 ? 64 * 64 : 128 * 128))
      clusters.emplace_back(Cluster{1, 1, parts});
  }
  if (block.m * block.n <= 128 * 128 && block.n > 32)
    clusters.insert(clusters.end(), {Cluster{2, 1, 2}, Cluster{1, 2, 2}});
  return clusters;
}

std::vector<std::optional<PartitionKind>> partitions_to_try(const Choice& choice) {
  const bool fixed = choice.partition || choice.splits || choice.cluster.value_or(Cluster{}).k > 1;
  if (fixed || choice.pipeline == PipelineKind::pingpong) return {choice.partition};
  if (choice.operands == Operands::exchanged) return {std::nullopt, PartitionKind::stream_k};
  return {std::nullopt, PartitionKind::split_k, PartitionKind::stream_k};
}

/// It makes a wave of tiles about square, which reads the least from memory.
int tall_band(Shape block) { return block.m <= 128 ? 16 : 8; }

/// Only large tiles meet problems that outgrow L2 over several waves.
bool may_be_tall(PipelineKind pipeline, Shape block, Cluster cluster) {
  return uses_wgmma(pipeline) && cluster.size() == 1 && block.m * block.n >= 128 * 160;
}

/// Each band reads all of B again, so where that comes from memory, bands are taller than a GPC would like.
bool has_usual_band(const runtime::Device& device, const Problem& problem, const Config& config, Coord extents) {
  const Tile& tile = config.tile;
  if (!may_be_tall(config.pipeline, tile.block, tile.cluster)) return true;
  const bool several_waves = 1.0 * problem.m * problem.n > 1.0 * device.sm_count * tile.block.m * tile.block.n;
  const bool b_stays = 2.0 * extents.col * problem.k * bytes(problem.type) <= device.l2_bytes;
  return (several_waves && !b_stays) == (tile.band == tall_band(tile.block));
}

/// Clusters of more than 2 leave SMs idle, and how many of them fit is known only for a whole H100.
bool has_usual_cluster(const runtime::Device& device, const Problem& problem, const Tile& tile, Coord extents) {
  const Cluster cluster = tile.cluster;
  if (device.sm_count < (cluster.size() > 2 ? h100_sms : cluster.size())) return false;
  // A GPC merges its reads of whole cache lines about as well as a large cluster would.
  const int a_line = problem.a_order == Order::row ? problem.k : problem.m;
  const int b_line = problem.b_order == Order::col ? problem.k : problem.n;
  if (cluster.tiles() > 2 && 1LL * (a_line | b_line) * bytes(problem.type) % widest_slab_bytes == 0) return false;
  const int least_stages_each = cluster.k > 4 ? 12 : 2;
  const double tiles = 1.0 * problem.m * problem.n * problem.batches / (tile.block.m * tile.block.n);
  if (cluster.k > 1 &&
      (problem.k < least_stages_each * cluster.k * tile.block.k || tiles * cluster.k > device.sm_count))
    return false;
  return (cluster.m == 1 || extents.row > 1LL * tile.block.m * (cluster.m / 2)) &&
         (cluster.n == 1 || extents.col > 1LL * tile.block.n * (cluster.n / 2));
}

}  // namespace

std::vector<Shape> blocks_to_try(PipelineKind pipeline, Type type, const Choice& choice) {
  if (choice.block) return {*choice.block};
  std::vector<Shape> blocks = usual_blocks(pipeline, type);
  if (!choice.warp) return blocks;
  const Shape warp{std::min(choice.warp->m, largest_block_side), std::min(choice.warp->n, largest_block_side),
                   choice.warp->k};
  for (Shape& block : blocks) block.k = warp.k;
  blocks.insert(blocks.end(), {{2 * warp.m, 2 * warp.n, warp.k}, {2 * warp.m, warp.n, warp.k}, warp});
  return blocks;
}

std::vector<Choice> variants_of(const Problem& problem, const Choice& choice) {
  std::vector<Choice> variants;
  for (Choice variant : blocks_and_operands(problem, choice)) {
    for (const std::optional<PartitionKind> partition : partitions_to_try(variant)) {
      variant.partition = partition;
      variant.cluster = choice.cluster;
      for (const std::optional<Cluster> cluster : clusters_to_try(variant)) {
        variant.cluster = cluster;
        variants.push_back(variant);
        if (!choice.band && may_be_tall(choice.pipeline.value_or(PipelineKind::mma), variant.block.value_or(Shape{}),
                                        cluster.value_or(Cluster{})))
          variants.emplace_back(variant).band = tall_band(variant.block.value_or(Shape{}));
      }
    }
  }
  return variants;
}

double rough_time(const runtime::Device& device, const Problem& problem, const Config& config) {
  const Shape block = config.tile.block;
  const Coord extents = oriented(config.operands, {problem.m, problem.n});
  const double tiles = 1.0 * ceil_div(extents.row, block.m) * ceil_div(extents.col, block.n) * problem.batches;
  const double waves = tiles / std::max(device.sm_count, 1);
  // In cycles: an SM takes in a line in about one, and multiplies 32 sums a line deep in another.
  const double sums = block.m * block.n;
  const auto lines_of = [&](Operand operand, int side, int extent) {
    const int starts = k_is_contiguous(config, operand) ? problem.k : extent | (extent > side ? side : 0);
    const bool straddles = 1LL * starts * bytes(problem.type) % widest_slab_bytes != 0;
    return std::min(side, extent) * (straddles ? 2 : 1);
  };
  const double lines = lines_of(Operand::a, block.m, extents.row) + lines_of(Operand::b, block.n, extents.col);
  const double depth = 1.0 * problem.k * bytes(problem.type) / widest_slab_bytes;
  const double tile = depth * (std::max(sums / 32, lines) + 0.25 * lines);
  const double store = 0.08 * sums;
  const double split = std::max(waves, 1.0 / largest_cluster) * tile * 1.2 + 4 * store + 1500;
  return std::min(std::ceil(waves) * tile + store, split);
}

[[gnu::flatten]] bool is_worth_trying(const runtime::Device& device, const Problem& problem, const Choice& choice,
                                      const Config& config) {
  const Tile& tile = config.tile;
  const Coord extents = oriented(config.operands, {problem.m, problem.n});
  const bool few_tiles =
      1.0 * problem.m * problem.n * problem.batches < 1.0 * device.sm_count * tile.block.m * tile.block.n;
  if (!choice.partition && !choice.splits && config.partition == PartitionKind::split_k && !few_tiles) return false;
  const bool wgmma = uses_wgmma(config.pipeline);
  // Stream-K's blocks are at different depths of k, so only a cluster lets them share reads.
  if (wgmma && !choice.partition && !choice.cluster && config.partition == PartitionKind::stream_k &&
      tile.cluster.size() == 1)
    return false;
  // Its direct store would spill.
  if (teams(config) == 2 && !choice.block && config.epilogue == EpilogueKind::direct &&
      accumulator_registers(config) > 192)
    return false;
  // Tiles that start part of the way along B's cache lines load slowly, and so many widths would be more to compile.
  if (wgmma && config.b_order == Order::row && !choice.block && extents.col > tile.block.n && tile.block.n % 32 != 0)
    return false;
  // Strips of 8 columns would write half of each sector.
  if (wgmma && config.gated && !choice.block && stored_width(config) % 16 != 0) return false;
  // With two stages, no load overlaps the multiplies for long.
  if (wgmma && tile.stages == least_stages && !choice.block && !choice.stages) return false;
  return (choice.cluster || has_usual_cluster(device, problem, tile, extents)) &&
         (choice.band || has_usual_band(device, problem, config, extents));
}

}  // namespace lw::gemm
