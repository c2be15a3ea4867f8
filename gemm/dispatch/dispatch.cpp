#include <lanewise/gemm/dispatch/dispatch.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include <lanewise/gemm/config/tile_order.cuh>
#include <lanewise/gemm/dispatch/cost.hpp>
#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/gemm/dispatch/tuned.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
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
      return blocks_of({{128, {256, 224, 192, 160, 144, 128, 112, 96, 80, 64, 48, 32}},
                        {256, {192, 160, 144, 128, 96}},
                        {192, {192, 160, 144, 128, 96, 64}},
                        {64, {256, 192, 160, 128, 112, 96, 80, 64, 48, 32, 16}}},
                       k);
    case PipelineKind::pingpong:
      return blocks_of({{128, {128, 192, 208}}, {192, {128}}, {64, {128}}}, k);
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

/// While B stays in L2, a flat band costs no more reads of memory, and gives neighbouring SMs the same lines of A.
std::optional<int> usual_band(const runtime::Device& device, const Problem& problem, const Choice& choice,
                              Shape block) {
  const Cluster cluster = choice.cluster.value_or(Cluster{});
  const bool several_waves = 1.0 * problem.m * problem.n > 1.0 * device.sm_count * block.m * block.n;
  const bool b_stays = 4.0 * problem.n * problem.k * problem.factor(Operand::b).element_bytes() <= device.l2_bytes;
  const bool flat = uses_wgmma(choice.pipeline.value_or(PipelineKind::mma)) && cluster.n == 1 && cluster.m <= 2;
  return flat && several_waves && b_stays ? std::optional(2) : std::nullopt;
}

/// Clusters of more than 2 leave SMs idle, which pays only where lines lie awkwardly or the GPU is not full anyway.
/// How many of them fit is known only for a whole H100.
std::vector<std::optional<Cluster>> clusters_to_try(const runtime::Device& device, const Problem& problem,
                                                    const Choice& choice, Shape block, bool splits) {
  if (choice.cluster || !uses_wgmma(choice.pipeline.value_or(PipelineKind::mma))) return {choice.cluster};
  std::vector<std::optional<Cluster>> clusters{Cluster{}};
  for (const Cluster cluster : {Cluster{2, 1}, {1, 2}, {2, 2}, {2, 4}, {4, 2}}) {
    const bool has_partners =
        problem.m > 1LL * block.m * (cluster.m / 2) && problem.n > 1LL * block.n * (cluster.n / 2);
    const bool too_large =
        cluster.size() > 4 && (choice.pipeline == PipelineKind::pingpong || block.n > 192 || block.m > 192);
    const bool fits =
        cluster.size() == 2 ? device.sm_count >= 2 : device.sm_count >= h100_sms && !splits && block.n > 32;
    if (has_partners && fits && !too_large) clusters.emplace_back(cluster);
  }
  // Without a cluster, neighbouring SMs share only B, which is the lesser side of the tallest tiles.
  if (block.m >= 256 && std::ranges::count(clusters, Cluster{1, 2}) != 0) clusters.erase(clusters.begin());
  return clusters;
}

std::vector<std::optional<PartitionKind>> partitions_to_try(const runtime::Device& device, const Problem& problem,
                                                            const Choice& choice, Shape block) {
  if (choice.partition || choice.splits || choice.pipeline == PipelineKind::pingpong) return {choice.partition};
  const bool few_tiles = 1.0 * problem.m * problem.n * problem.batches < 1.0 * device.sm_count * block.m * block.n;
  if (few_tiles) return {std::nullopt, PartitionKind::split_k, PartitionKind::stream_k};
  return {std::nullopt, PartitionKind::stream_k};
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

namespace {

/// For a choice that names its pipeline: each of `blocks_to_try` with each partitioner and cluster worth a try.
std::vector<Choice> variants_of(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  std::vector<Choice> variants;
  for (const Shape block : blocks_to_try(*choice.pipeline, problem.type, choice)) {
    for (const std::optional<PartitionKind> partition : partitions_to_try(device, problem, choice, block)) {
      for (const auto cluster :
           clusters_to_try(device, problem, choice, block, partition && splits_tiles(*partition))) {
        Choice& variant = variants.emplace_back(choice);
        variant.block = block;
        variant.partition = partition;
        variant.cluster = cluster;
        if (!choice.band) variant.band = usual_band(device, problem, variant, block);
      }
    }
  }
  return variants;
}

constexpr Form any_wgmma{.family = Family::wgmma};

/// The oldest of what the GPU says it is and what it really is, since a kernel must suit both.
Arch arch_for(const runtime::Device& device) {
  const bool newer_than_real = device.arch.sm > device.compile_target.sm;
  return newer_than_real && !supports(device.compile_target, any_wgmma) ? device.compile_target : device.arch;
}

bool runs_on(const runtime::Device& device, PipelineKind pipeline, Type type) {
  return runs_on(device.arch, pipeline, type) && runs_on(device.compile_target, pipeline, type);
}

Config configure(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  const Config config = complete(arch_for(device), problem, choice);
  return !choice.stages && is_legal(config) ? with_stages_within(config, device.shared_bytes_per_block) : config;
}

std::optional<std::string> why_unusable(const runtime::Device& device, const Problem& problem, const Config& config) {
  if (!is_legal(config)) return explain(first_violation(config));
  if (shared_bytes(config) > device.shared_bytes_per_block) {
    return fmt::format("The stages need {} bytes of shared memory, but this GPU allows {}.", shared_bytes(config),
                       device.shared_bytes_per_block);
  }
  return why_unsupported(config, problem.fusion, problem);
}

/// Adds each usable variant of a choice that names its pipeline, and keeps the first reason against one.
void collect(const runtime::Device& device, const Problem& problem, const Choice& choice, std::vector<Selection>& found,
             std::string& first_refusal) {
  for (const Choice& variant : variants_of(device, problem, choice)) {
    const Config config = configure(device, problem, variant);
    std::string refusal = why_unusable(device, problem, config).value_or("");
    try {
      if (refusal.empty()) {
        const Schedule schedule = schedule_of(config, problem, expected_resident(device, config), choice.splits);
        const bool in_vain = splits_tiles(config.partition) && (schedule.parts == 1 || schedule.partial_bytes == 0);
        if (in_vain && !choice.partition && !choice.splits) continue;
        found.push_back({config, splits_every_tile(config.partition) ? std::optional(schedule.parts) : std::nullopt,
                         expected_cycles(device, config, problem, schedule)});
      }
    } catch (const BadInput& too_many_tiles) {
      refusal = too_many_tiles.what();
    }
    if (first_refusal.empty()) first_refusal = refusal;
  }
}

/// A winner that no longer makes a kernel, as after an upgrade or an edit, is passed over.
std::optional<Selection> tuned_selection(const runtime::Device& device, const Problem& problem) {
  const std::string winner = load_tuning(device, problem).winner;
  if (winner.empty()) return std::nullopt;
  try {
    return rank_kernels(device, problem, parse_choice(winner)).front();
  } catch (const BadInput&) {
    return std::nullopt;
  } catch (const Unavailable&) {
    return std::nullopt;
  }
}

}  // namespace

runtime::Device imagined_device(Arch arch, int sm_count) {
  runtime::Device device{.name = "an imagined one", .arch = arch, .compile_target = arch, .sm_count = sm_count};
  device.shared_bytes_per_block = limits_of(arch).shared_bytes_per_block;
  device.l2_bytes = h100_l2_bytes;
  return device;
}

std::vector<PipelineKind> pipelines_for(const runtime::Device& device, const Problem& problem) {
  std::vector<PipelineKind> found;
  for (const PipelineKind pipeline : pipeline_kinds) {
    if (suits(pipeline, problem) && runs_on(device, pipeline, problem.type)) found.push_back(pipeline);
  }
  if (!found.empty()) return found;
  throw Unavailable(fmt::format("A GEMM in {} needs sm_{} or later, but this GPU is {}.", name(problem.type),
                                oldest_sm(problem.type), device.label()));
}

std::vector<Selection> usable_kernels(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  std::vector<Selection> found;
  std::string refusal;
  if (choice.pipeline && runs_on(device, *choice.pipeline, problem.type))
    collect(device, problem, choice, found, refusal);
  return found;
}

std::vector<Selection> rank_kernels(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  validate(problem);
  const std::vector<PipelineKind> available = pipelines_for(device, problem);
  if (choice.pipeline && !runs_on(device, *choice.pipeline, problem.type)) {
    throw Unavailable(fmt::format("The {} pipeline needs sm_{}, but this GPU is {}, so use mma.",
                                  name(*choice.pipeline), first_arch(any_wgmma).sm, device.label()));
  }
  if (choice.splits && (*choice.splits < 1 || !splits_every_tile(choice.partition.value_or(PartitionKind::split_k)))) {
    throw BadInput("Splits count from 1, and need the split_k or split_k_atomic partitioner.");
  }
  std::vector<Selection> ranked;
  std::string refusal;
  Choice wanted = choice;
  for (const PipelineKind pipeline : choice.pipeline ? std::vector{*choice.pipeline} : available) {
    wanted.pipeline = pipeline;
    // Pingpong vies with wgmma, but has no second warpgroup to cover a promotion. The others are only fallbacks.
    const bool vies = pipeline == PipelineKind::pingpong && !promotes({.type = problem.type});
    if (ranked.empty() || vies) collect(device, problem, wanted, ranked, refusal);
  }
  const auto has_one_turn = [&](const Selection& one) {
    return teams(one.config) == 2 && TileOrder(one.config.tile, problem.m, problem.n, problem.batches).count() <=
                                         expected_resident(device, one.config);
  };
  if (!choice.pipeline && !std::ranges::all_of(ranked, has_one_turn)) std::erase_if(ranked, has_one_turn);
  if (ranked.empty()) throw BadInput(refusal + " `lanewise tiles` lists the nearest legal choices.");
  std::ranges::stable_sort(ranked, {}, &Selection::cycles);
  return ranked;
}

Selection select(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  validate(problem);
  const std::optional<Selection> tuned = choice == Choice{} ? tuned_selection(device, problem) : std::nullopt;
  return tuned ? *tuned : rank_kernels(device, problem, choice).front();
}

Config choose(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  return select(device, problem, choice).config;
}

}  // namespace lw::gemm
