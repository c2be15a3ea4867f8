#include <lanewise/gemm/dispatch.hpp>

#include <fmt/core.h>

#include <algorithm>

#include <lanewise/gemm/cost.hpp>
#include <lanewise/gemm/instance.hpp>
#include <lanewise/gemm/tuned.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::gemm {
namespace {

/// A pair of blocks halves the loads of B, unless an odd row of tiles would leave many partners idle. Small
/// tiles are for short kernels, which do not repay a cluster's start.
Cluster usual_cluster(const Problem& problem, PipelineKind pipeline, Shape block) {
  if (!uses_wgmma(pipeline) || block.m < 128 || block.m > 512 || block.n < 128) return {};
  const int tile_rows = ceil_div(problem.m, block.m);
  return tile_rows % 2 == 0 || tile_rows > 16 ? Cluster{2, 1} : Cluster{};
}

/// The oldest of what the GPU says it is and what it really is, since a kernel must suit both.
Arch arch_for(const runtime::Device& device) {
  const bool newer_than_real = device.arch.sm > device.compile_target.sm;
  return newer_than_real && device.compile_target.sm != 90 ? device.compile_target : device.arch;
}

bool runs_on(const runtime::Device& device, PipelineKind pipeline, Type type) {
  return runs_on(device.arch, pipeline, type) && runs_on(device.compile_target, pipeline, type);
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
  const std::vector<Shape> blocks = blocks_to_try(*choice.pipeline, problem.type, choice);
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

/// Adds each usable variant of a choice that names its pipeline, and keeps the first reason against one.
void collect(const runtime::Device& device, const Problem& problem, const Choice& choice, std::vector<Selection>& found,
             std::string& first_refusal) {
  for (const Choice& variant : variants_of(problem, choice)) {
    const Config config = configure(device, problem, variant);
    std::string refusal = why_unusable(device, problem, config).value_or("");
    try {
      if (refusal.empty()) {
        const Schedule schedule = schedule_of(config, problem, expected_resident(device, config), choice.splits);
        if (!choice.partition && splits_tiles(config.partition) && schedule.parts == 1 && !choice.splits) continue;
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

std::vector<PipelineKind> pipelines_for(const runtime::Device& device, const Problem& problem) {
  std::vector<PipelineKind> found;
  for (const PipelineKind pipeline : pipeline_kinds) {
    const bool suits = (pipeline == PipelineKind::registers) == problem.fusion.combines();
    if (suits && takes(pipeline, problem.type) && runs_on(device, pipeline, problem.type)) {
      found.push_back(pipeline);
    }
  }
  if (!found.empty()) return found;
  throw Unavailable(fmt::format("A GEMM in {} needs sm_{} or later, but this GPU is {}.", name(problem.type),
                                is_fp8(problem.type) ? 89 : 80, device.label()));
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
    throw Unavailable(fmt::format("The {} pipeline needs sm_90, but this GPU is {}, so use mma.",
                                  name(*choice.pipeline), device.label()));
  }
  if (choice.splits && (*choice.splits < 1 || !splits_every_tile(choice.partition.value_or(PartitionKind::split_k)))) {
    throw BadInput("Splits count from 1, and need the split_k or split_k_atomic partitioner.");
  }
  std::vector<Selection> ranked;
  std::string refusal;
  Choice wanted = choice;
  for (const PipelineKind pipeline : choice.pipeline ? std::vector{*choice.pipeline} : available) {
    wanted.pipeline = pipeline;
    if (ranked.empty()) collect(device, problem, wanted, ranked, refusal);
  }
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
