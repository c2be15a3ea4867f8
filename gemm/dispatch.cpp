#include <lanewise/gemm/dispatch.hpp>

#include <fmt/core.h>

#include <algorithm>

#include <lanewise/gemm/rules.cuh>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::gemm {
namespace {

constexpr Shape usual_blocks[] = {{128, 256, 64}, {128, 128, 64}, {64, 128, 64}, {64, 64, 64}};

/// Relative time: waves of tiles, each bound by its multiplies or by its loads from L2. Small tiles fill more SMs but
/// load more for each multiply; the two limits meet near 128x128.
double cost(const Problem& problem, Shape block, int sm_count) {
  const long long tiles = 1LL * ceil_div(problem.m, block.m) * ceil_div(problem.n, block.n);
  const long long waves = ceil_div<long long>(tiles, std::max(sm_count, 1));
  return static_cast<double>(waves) * std::max(block.m * block.n, 74 * (block.m + block.n));
}

Shape default_warp(PipelineKind pipeline, Shape block) {
  if (pipeline == PipelineKind::wgmma) return {block.m % 128 == 0 ? block.m / 2 : 64, block.n, block.k};
  return {std::min(64, block.m / 2), std::min(64, block.n / 2), block.k};
}

/// A pair of blocks halves the loads of B, unless an odd row of tiles would leave many partners idle.
Cluster default_cluster(const Problem& problem, PipelineKind pipeline, Shape block) {
  if (pipeline != PipelineKind::wgmma || block.m < 128 || block.m > 512) return {};
  const int tile_rows = ceil_div(problem.m, block.m);
  return tile_rows % 2 == 0 || tile_rows > 16 ? Cluster{2, 1} : Cluster{};
}

bool is_legal(const Config& config) { return first_violation(config).rule == TileRule::none; }

bool fits(const runtime::Device& device, const Config& config) {
  return is_legal(config) && shared_bytes(config) <= device.shared_bytes_per_block;
}

Config configure(const runtime::Device& device, const Problem& problem, const Choice& choice, PipelineKind pipeline,
                 Shape block) {
  const bool wgmma = pipeline == PipelineKind::wgmma;
  const Cluster cluster = choice.cluster.value_or(default_cluster(problem, pipeline, block));
  const int mma_stages = block.k < 64 ? 4 : 3;
  Config config{.pipeline = pipeline,
                .epilogue = wgmma && is_aligned(problem, Operand::d) ? EpilogueKind::tma : EpilogueKind::staged,
                .tile = {.block = block,
                         .warp = choice.warp.value_or(default_warp(pipeline, block)),
                         .stages = choice.stages.value_or(wgmma ? 8 : mma_stages),
                         .cluster = cluster,
                         .band = choice.band.value_or(round_up(Tile{}.band, std::clamp(cluster.m, 1, 4)))},
                .type = problem.type,
                .a_order = problem.a_order,
                .b_order = problem.b_order};
  // Two stages hide too little latency to be worth a large tile, so only a caller's own block gets so few.
  const int fewest = choice.block ? 2 : 3;
  while (!choice.stages && config.tile.stages > fewest && is_legal(config) && !fits(device, config)) {
    --config.tile.stages;
  }
  return config;
}

[[noreturn]] void refuse(const runtime::Device& device, const Config& config) {
  const Tile& tile = config.tile;
  const std::string reason =
      is_legal(config)
          ? fmt::format(
                "it needs {} bytes of shared memory but this GPU allows {}, so use fewer stages or a smaller block",
                shared_bytes(config), device.shared_bytes_per_block)
          : first_violation(config).sentence;
  throw BadInput(
      fmt::format("No {} kernel has block {}x{}x{}, warp tile {}x{}x{}, {} stages, cluster {}x{} and band {}: {}.",
                  name(config.pipeline), tile.block.m, tile.block.n, tile.block.k, tile.warp.m, tile.warp.n,
                  tile.warp.k, tile.stages, tile.cluster.m, tile.cluster.n, tile.band, reason));
}

/// Best first.
std::vector<Shape> candidate_blocks(const Problem& problem, PipelineKind pipeline, int sm_count) {
  std::vector<Shape> blocks;
  for (const Shape block : usual_blocks) {
    blocks.push_back(block);
    if (pipeline == PipelineKind::mma) blocks.push_back({block.m, block.n, 32});  // For GPUs with less shared memory.
  }
  std::ranges::stable_sort(blocks, {}, [&](Shape block) { return cost(problem, block, sm_count); });
  return blocks;
}

}  // namespace

std::vector<PipelineKind> pipelines_for(const runtime::Device& device) {
  const auto runs = [&](PipelineKind pipeline) {
    const Form form = multiply_form({.pipeline = pipeline});
    return supports(device.arch, form) && supports(device.compile_target, form);
  };
  if (runs(PipelineKind::wgmma)) return {PipelineKind::wgmma, PipelineKind::mma};
  if (runs(PipelineKind::mma)) return {PipelineKind::mma};
  throw Unavailable(fmt::format("The GEMM needs sm_80 or later, but this GPU is {}.", device.label()));
}

Config choose(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  validate(problem);
  const std::vector<PipelineKind> available = pipelines_for(device);
  const PipelineKind pipeline = choice.pipeline.value_or(available.front());
  if (std::ranges::find(available, pipeline) == available.end()) {
    throw Unavailable(fmt::format("The wgmma pipeline needs sm_90, but this GPU is {}, so use mma.", device.label()));
  }
  const std::vector<Shape> blocks =
      choice.block ? std::vector{*choice.block} : candidate_blocks(problem, pipeline, device.sm_count);
  for (const Shape block : blocks) {
    if (const Config config = configure(device, problem, choice, pipeline, block); fits(device, config)) return config;
  }
  refuse(device, configure(device, problem, choice, pipeline, blocks.front()));
}

}  // namespace lw::gemm
