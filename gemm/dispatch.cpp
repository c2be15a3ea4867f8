#include <lanewise/gemm/dispatch.hpp>

#include <fmt/core.h>

#include <algorithm>

#include <lanewise/gemm/cost.hpp>
#include <lanewise/gemm/instance.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::gemm {
namespace {

/// Blocks that suit a pipeline. Those that the type makes illegal drop out later.
std::vector<Shape> usual_blocks(PipelineKind pipeline, Type type) {
  const int k = widest_slab_bytes / bytes(type);
  switch (pipeline) {
    case PipelineKind::wgmma:
      return {{128, 256, k}, {128, 192, k}, {128, 128, k}, {128, 64, k}, {64, 128, k}, {64, 64, k}, {64, 32, k}};
    case PipelineKind::pingpong:
      return {{128, 128, k}, {64, 256, k}, {64, 128, k}, {64, 64, k}};
    case PipelineKind::simt:
      return {{128, 128, 16}, {64, 128, 16}, {64, 64, 16}, {32, 32, 16}};
    case PipelineKind::registers:
      return {{128, 128, k / 2}, {64, 64, k / 2}};
    case PipelineKind::mma:
      break;
  }
  std::vector<Shape> blocks;
  for (const int depth : {k, k / 2}) {  // The shallow ones are for GPUs with less shared memory.
    for (const auto& [m, n] : {std::pair{128, 256}, {128, 128}, {64, 128}, {64, 64}, {32, 64}}) {
      if (type != Type::f64 || n < 256) blocks.push_back({m, n, depth});
    }
  }
  return blocks;
}

/// A pair of blocks halves the loads of B, unless an odd row of tiles would leave many partners idle.
Cluster usual_cluster(const Problem& problem, PipelineKind pipeline, Shape block) {
  if (!uses_wgmma(pipeline) || block.m < 128 || block.m > 512) return {};
  const int tile_rows = ceil_div(problem.m, block.m);
  return tile_rows % 2 == 0 || tile_rows > 16 ? Cluster{2, 1} : Cluster{};
}

/// The oldest of what the GPU says it is and what it really is, since a kernel must suit both.
Arch arch_for(const runtime::Device& device) {
  const bool newer_than_real = device.arch.sm > device.compile_target.sm;
  return newer_than_real && device.compile_target.sm != 90 ? device.compile_target : device.arch;
}

bool runs_on(const runtime::Device& device, PipelineKind pipeline, Type type) {
  return detail::runs_on_arch({.pipeline = pipeline, .type = type, .arch = device.arch}) &&
         detail::runs_on_arch({.pipeline = pipeline, .type = type, .arch = device.compile_target});
}

Config configure(const runtime::Device& device, const Problem& problem, Choice choice) {
  const bool stages_are_open = !choice.stages;
  const Choice without_cluster = choice;
  if (!choice.cluster) choice.cluster = usual_cluster(problem, *choice.pipeline, *choice.block);
  Config config = complete(arch_for(device), problem, choice);
  if (!is_legal(config)) config = complete(arch_for(device), problem, without_cluster);
  while (stages_are_open && is_legal(config) && config.tile.stages > 2 &&
         shared_bytes(config) > device.shared_bytes_per_block) {
    --config.tile.stages;
  }
  return config;
}

std::optional<std::string> why_unusable(const runtime::Device& device, const Problem& problem, const Config& config) {
  if (!is_legal(config)) return explain(first_violation(config));
  if (shared_bytes(config) > device.shared_bytes_per_block) {
    return fmt::format("The stages need {} bytes of shared memory, but this GPU allows {}.", shared_bytes(config),
                       device.shared_bytes_per_block);
  }
  return why_unsupported(config, problem.fusion, problem);
}

/// Each usual block with each partitioner worth a try.
std::vector<Choice> variants_of(const Problem& problem, Choice choice) {
  std::vector<std::optional<PartitionKind>> partitions{choice.partition};
  if (!choice.partition && !choice.splits) {
    partitions.insert(partitions.end(), {PartitionKind::split_k, PartitionKind::stream_k});
  }
  std::vector<Shape> blocks = usual_blocks(*choice.pipeline, problem.type);
  for (Shape& block : blocks) block.k = choice.warp ? choice.warp->k : block.k;
  if (choice.block) blocks = {*choice.block};
  std::vector<Choice> variants;
  for (const std::optional<PartitionKind> partition : partitions) {
    for (const Shape block : blocks) {
      choice.block = block;
      choice.partition = partition;
      variants.push_back(choice);
    }
  }
  return variants;
}

}  // namespace

std::vector<PipelineKind> pipelines_for(const runtime::Device& device, const Problem& problem) {
  std::vector<PipelineKind> found;
  for (const PipelineKind pipeline : pipeline_kinds) {
    const bool suits = (pipeline == PipelineKind::registers) == problem.fusion.combines();
    if (suits && detail::takes(pipeline, problem.type) && runs_on(device, pipeline, problem.type)) {
      found.push_back(pipeline);
    }
  }
  if (!found.empty()) return found;
  throw Unavailable(fmt::format("A GEMM in {} needs sm_{} or later, but this GPU is {}.", name(problem.type),
                                is_fp8(problem.type) ? 89 : 80, device.label()));
}

std::vector<Selection> rank_kernels(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  validate(problem);
  Choice wanted = choice;
  wanted.pipeline = choice.pipeline.value_or(pipelines_for(device, problem).front());
  if (!runs_on(device, *wanted.pipeline, problem.type)) {
    throw Unavailable(fmt::format("The {} pipeline needs sm_90, but this GPU is {}, so use mma.",
                                  name(*wanted.pipeline), device.label()));
  }
  if (choice.splits && (*choice.splits < 1 || !splits_every_tile(choice.partition.value_or(PartitionKind::split_k)))) {
    throw BadInput("Splits count from 1, and need the split_k or split_k_atomic partitioner.");
  }
  std::vector<Selection> ranked;
  std::optional<std::string> first_refusal;
  for (const Choice& variant : variants_of(problem, wanted)) {
    const Config config = configure(device, problem, variant);
    std::optional<std::string> refusal = why_unusable(device, problem, config);
    try {
      if (!refusal) {
        const Schedule schedule = schedule_of(config, problem, expected_resident(device, config), choice.splits);
        ranked.push_back({config, splits_every_tile(config.partition) ? std::optional(schedule.parts) : std::nullopt,
                          expected_cycles(device, config, problem, schedule)});
      }
    } catch (const BadInput& too_many_tiles) {
      refusal = too_many_tiles.what();
    }
    if (!first_refusal) first_refusal = refusal;
  }
  if (ranked.empty()) throw BadInput(first_refusal.value_or("") + " `lanewise tiles` lists the nearest legal choices.");
  std::ranges::stable_sort(ranked, {}, &Selection::cycles);
  return ranked;
}

Selection select(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  return rank_kernels(device, problem, choice).front();
}

Config choose(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  return select(device, problem, choice).config;
}

}  // namespace lw::gemm
