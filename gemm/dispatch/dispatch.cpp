#include <lanewise/gemm/dispatch/dispatch.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <deque>
#include <mutex>
#include <tuple>
#include <utility>

#include <lanewise/gemm/config/tile_order.cuh>
#include <lanewise/gemm/dispatch/candidates.hpp>
#include <lanewise/gemm/dispatch/cost.hpp>
#include <lanewise/gemm/dispatch/self_test.hpp>
#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/gemm/dispatch/tuned.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/h100.cuh>

namespace lw::gemm {
namespace {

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
  if (!is_legal(config))
    return explain(first_violation(config)) +
           (config.gated ? "" : " `lanewise tiles` lists the nearest legal choices.");
  if (shared_bytes(config) > device.shared_bytes_per_block) {
    return fmt::format("The stages need {} bytes of shared memory, but this GPU allows {}.", shared_bytes(config),
                       device.shared_bytes_per_block);
  }
  return why_unsupported(config, problem.fusion, problem);
}

/// The usable kernels among a choice's variants, and the first reason against one. Neither depends on the shape.
struct UsableKernels {
  struct Entry {
    Config config;
    int resident = 0;
    StoreTraits store;
  };
  std::vector<std::vector<Entry>> by_block;
  std::string refusal;
};

UsableKernels usable_among(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  UsableKernels usable;
  for (const Choice& variant : variants_of(problem, choice)) {
    const Config config = configure(device, problem, variant);
    const std::optional<std::string> refusal = why_unusable(device, problem, config);
    if (refusal && usable.refusal.empty()) usable.refusal = *refusal;
    if (refusal) continue;
    const Config* last = usable.by_block.empty() ? nullptr : &usable.by_block.back().back().config;
    if (last == nullptr || last->tile.block != config.tile.block || last->operands != config.operands)
      usable.by_block.emplace_back();
    usable.by_block.back().push_back({config, expected_resident(device, config), store_traits(config)});
  }
  return usable;
}

/// For a choice of nothing but the pipeline. It takes milliseconds, so it is kept: there are few kinds of problem.
const UsableKernels& usual_kernels(const runtime::Device& device, const Problem& problem, PipelineKind pipeline) {
  // Whatever a problem decides of its kernels shows in any one of them.
  const Config sample = outline(arch_for(device), problem, {.pipeline = pipeline});
  const std::tuple key{sample, device.shared_bytes_per_block, device.sm_count, problem.fusion.combines(),
                       problem.invariant};
  static auto& known =
      *new std::deque<std::pair<decltype(key), UsableKernels>>;  // NOLINT(cppcoreguidelines-owning-memory)
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  for (const auto& [other, usable] : known) {
    if (other == key) return usable;
  }
  return known.emplace_back(key, usable_among(device, problem, {.pipeline = pipeline})).second;
}

/// The kernels of the likeliest blocks.
std::vector<const UsableKernels::Entry*> shortlist(const runtime::Device& device, const Problem& problem,
                                                   const UsableKernels& usable, std::size_t most_blocks) {
  std::vector<std::pair<double, std::size_t>> blocks;
  blocks.reserve(usable.by_block.size());
  for (const auto& kernels : usable.by_block)
    blocks.emplace_back(rough_time(device, problem, kernels.front().config), blocks.size());
  if (blocks.size() > most_blocks) {
    std::ranges::partial_sort(blocks, blocks.begin() + static_cast<std::ptrdiff_t>(most_blocks));
    blocks.resize(most_blocks);
  }
  std::vector<const UsableKernels::Entry*> entries;
  for (const auto& [time, index] : blocks) {
    for (const UsableKernels::Entry& entry : usable.by_block[index]) entries.push_back(&entry);
  }
  return entries;
}

/// Adds each usable variant of a choice that names its pipeline, and keeps the first reason against one.
void collect(const runtime::Device& device, const Problem& problem, const Choice& choice, const Coefficients& fitted,
             std::vector<Selection>& found, std::string& first_refusal) {
  const bool has_rivals = !found.empty();
  const bool usual = choice == Choice{.pipeline = choice.pipeline};
  const UsableKernels narrowed = usual ? UsableKernels{} : usable_among(device, problem, choice);
  const UsableKernels& usable =
      usual ? usual_kernels(device, problem, choice.pipeline.value_or(PipelineKind::mma)) : narrowed;
  if (first_refusal.empty()) first_refusal = usable.refusal;
  const std::size_t most_blocks = !usual ? SIZE_MAX : choice.pipeline == PipelineKind::pingpong ? 4 : 20;
  for (const UsableKernels::Entry* entry : shortlist(device, problem, usable, most_blocks)) {
    const auto& [config, resident, store] = *entry;
    if (!is_worth_trying(device, problem, choice, config)) continue;
    try {
      const Schedule schedule = schedule_of(config, problem, resident, choice.splits);
      const bool in_vain = splits_tiles(config.partition) && (schedule.parts == 1 || schedule.partial_bytes == 0);
      // A cluster that splits k is not persistent, so one too many would double the time.
      if (config.tile.cluster.k > 1 && schedule.clusters > resident && !choice.cluster) continue;
      // With one tile for each block, pingpong's second team would idle.
      if (has_rivals && teams(config) == 2 && schedule.tiles <= resident) continue;
      if (in_vain && !choice.partition && !choice.splits) continue;
      found.push_back({config, splits_every_tile(config.partition) ? std::optional(schedule.parts) : std::nullopt,
                       expected_cycles(device, config, problem, schedule, store, fitted)});
    } catch (const BadInput& unsuited) {
      first_refusal = unsuited.what();
    }
  }
}

/// A winner that no longer makes a kernel, as after an upgrade or an edit, is passed over. So is a tcgen05
/// kernel that won on another GPU of this kind.
std::optional<Selection> tuned_selection(const runtime::Device& device, const Problem& problem) {
  const std::string winner = load_tuning(device, problem).winner;
  if (winner.empty()) return std::nullopt;
  try {
    const Choice choice = parse_choice(winner);
    if (choice.pipeline == PipelineKind::tcgen05 && !tcgen05_self_test(device).passed) return std::nullopt;
    return rank_kernels(device, problem, choice).front();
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
  if (problem.f32tc) return pipelines_for(device, as_multiplied(problem));
  std::vector<PipelineKind> found;
  for (const PipelineKind pipeline : pipeline_kinds) {
    if (!suits(pipeline, problem) || !runs_on(device, pipeline, problem.type)) continue;
    if (pipeline != PipelineKind::tcgen05) {
      found.push_back(pipeline);
    } else if (tcgen05_self_test(device).passed) {
      found.insert(found.begin(), pipeline);
    }
  }
  if (!found.empty()) return found;
  if (problem.sparse) throw Unavailable(fmt::format("A sparse GEMM needs sm_90, but this GPU is {}.", device.label()));
  throw Unavailable(fmt::format("A GEMM in {} needs sm_{} or later, but this GPU is {}{}.", name(problem.type),
                                oldest_sm(problem.type), device.label(),
                                runs_on(device, PipelineKind::mma, Type::f16) ? ", so try f16" : ""));
}

std::vector<Selection> usable_kernels(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  std::vector<Selection> found;
  std::string refusal;
  if (choice.pipeline && runs_on(device, *choice.pipeline, problem.type))
    collect(device, as_multiplied(problem), choice, load_coefficients(device), found, refusal);
  return found;
}

namespace {

std::vector<Selection> unranked_kernels(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  const std::vector<PipelineKind> available = pipelines_for(device, problem);
  if (choice.pipeline && !runs_on(device, *choice.pipeline, problem.type)) {
    throw Unavailable(fmt::format("The {} pipeline needs {}, but this GPU is {}, so use mma.", name(*choice.pipeline),
                                  choice.pipeline == PipelineKind::tcgen05 ? "sm_100, sm_103 or sm_110" : "sm_90",
                                  device.label()));
  }
  if (problem.sparse && !uses_wgmma(choice.pipeline.value_or(PipelineKind::wgmma)))
    throw BadInput("Sparse weights need the wgmma or pingpong pipeline.");
  if (choice.splits && (*choice.splits < 1 || !splits_every_tile(choice.partition.value_or(PartitionKind::split_k)))) {
    throw BadInput("Splits count from 1, and need the split_k or split_k_atomic partitioner.");
  }
  std::vector<Selection> ranked;
  ranked.reserve(256);
  std::string refusal;
  const Coefficients& fitted = load_coefficients(device);
  Choice wanted = choice;
  for (const PipelineKind pipeline : choice.pipeline ? std::vector{*choice.pipeline} : available) {
    wanted.pipeline = pipeline;
    // Pingpong vies with wgmma, but has no second warpgroup to cover a promotion. The others are only fallbacks.
    const bool vies =
        pipeline == PipelineKind::pingpong && !promotes({.type = problem.type, .scaling = problem.scaling});
    if (ranked.empty() || vies) collect(device, problem, wanted, fitted, ranked, refusal);
  }
  if (ranked.empty()) throw BadInput(refusal);
  return ranked;
}

}  // namespace

std::vector<Selection> rank_kernels(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  validate(problem);
  std::vector<Selection> ranked = unranked_kernels(device, as_multiplied(problem), choice);
  std::ranges::stable_sort(ranked, {}, &Selection::cycles);
  return ranked;
}

Selection select(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  validate(problem);
  const std::optional<Selection> tuned = choice == Choice{} ? tuned_selection(device, problem) : std::nullopt;
  return tuned ? *tuned
               : std::ranges::min(unranked_kernels(device, as_multiplied(problem), choice), {}, &Selection::cycles);
}

Config choose(const runtime::Device& device, const Problem& problem, const Choice& choice) {
  return select(device, problem, choice).config;
}

}  // namespace lw::gemm
