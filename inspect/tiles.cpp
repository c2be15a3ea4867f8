#include <lanewise/inspect/tiles.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include <lanewise/gemm/dispatch/cost.hpp>
#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/output/table.hpp>
#include <lanewise/ptx_atoms/archs.hpp>

namespace lw::inspect {
namespace {

using support::Json;

TileKernel tile_kernel(const gemm::Config& config) { return {.config = config, .settings = gemm::choice_of(config)}; }

struct TileOccupancy {
  int blocks = 0;
  int warps = 0;
  int most_warps = 0;
  const char* limited_by = "";
};

/// What one SM holds of the kernel. Registers are estimated unless it was compiled.
TileOccupancy tile_occupancy(const TileKernel& kernel) {
  const gemm::Config& config = kernel.config;
  const gemm::Occupancy occupancy =
      gemm::occupancy_of(config, kernel.compiled ? std::optional(kernel.compiled->registers) : std::nullopt);
  const int blocks = occupancy.blocks();
  const char* slots = blocks == limits_of(config.arch).blocks ? "blocks" : "threads";
  const char* limit = blocks == occupancy.by_shared ? "shared memory" : slots;
  return {.blocks = blocks,
          .warps = blocks * gemm::threads(config) / warp_lanes,
          .most_warps = limits_of(config.arch).threads / warp_lanes,
          .limited_by = blocks == occupancy.by_registers ? "registers" : limit};
}

bool is_simt(const gemm::Config& config) { return config.pipeline == gemm::PipelineKind::simt; }

/// Multiply-adds for each element that is read.
double reuse(Shape part) { return 1.0 * part.m * part.n / (part.m + part.n); }

double shared_reuse(const gemm::Config& config) {
  return reuse(is_simt(config) ? config.tile.thread : config.tile.warp);
}

Json shape_json(Shape shape) { return {shape.m, shape.n, shape.k}; }

Json kernel_json(const TileKernel& kernel) {
  const gemm::Config& config = kernel.config;
  const gemm::Tile& tile = config.tile;
  const TileOccupancy occupancy = tile_occupancy(kernel);
  return {{"name", gemm::kernel_name(config)},
          {"flags", gemm::flags_of(kernel.settings)},
          {"pipeline", name(config.pipeline)},
          {"block", shape_json(tile.block)},
          {"warp", shape_json(tile.warp)},
          {"thread", is_simt(config) ? shape_json(tile.thread) : Json()},
          {"stages", tile.stages},
          {"threads", gemm::threads(config)},
          {"least_registers", gemm::least_registers(config)},
          {"most_registers", gemm::register_budget(config)},
          {"registers", kernel.compiled ? Json(kernel.compiled->registers) : Json()},
          {"spill_bytes", kernel.compiled ? Json(kernel.compiled->spill_bytes()) : Json()},
          {"shared_bytes", gemm::shared_bytes(config)},
          {"most_shared_bytes", limits_of(config.arch).shared_bytes_per_block},
          {"global_reuse", reuse(tile.block)},
          {"shared_reuse", shared_reuse(config)},
          {"occupancy",
           {{"blocks_per_sm", occupancy.blocks},
            {"warps_per_sm", occupancy.warps},
            {"most_warps_per_sm", occupancy.most_warps},
            {"limited_by", occupancy.limited_by}}},
          {"atoms", gemm::atom_spellings(config)}};
}

std::string kibibytes(int bytes) { return fmt::format("{:.4g} KiB", bytes / 1024.0); }

std::string registers_line(const TileKernel& kernel) {
  std::string line = fmt::format("at least {} and at most {} a thread", gemm::least_registers(kernel.config),
                                 gemm::register_budget(kernel.config));
  if (!kernel.compiled) return line;
  return line + fmt::format("; ptxas launches it with {} and spills {} bytes", kernel.compiled->registers,
                            kernel.compiled->spill_bytes());
}

std::string costs(const TileKernel& kernel) {
  const gemm::Config& config = kernel.config;
  const TileOccupancy occupancy = tile_occupancy(kernel);
  std::string text;
  const auto line = [&](const char* label, const std::string& value) {
    text += fmt::format("  {:<15}{}\n", label, value);
  };
  line("kernel", gemm::kernel_name(config));
  line("settings", gemm::flags_of(kernel.settings));
  line("threads", std::to_string(gemm::threads(config)));
  line("registers", registers_line(kernel));
  line("shared memory", fmt::format("{} of {}", kibibytes(gemm::shared_bytes(config)),
                                    kibibytes(limits_of(config.arch).shared_bytes_per_block)));
  line("reuse", fmt::format("{:.3g} multiply-adds for each element read from shared memory{}, {:.3g} from global",
                            shared_reuse(config), is_simt(config) ? " (an 8x8 thread tile has 4)" : "",
                            reuse(config.tile.block)));
  line("occupancy",
       fmt::format("{} block{} an SM, {} of {} warps, limited by {}{}", occupancy.blocks,
                   occupancy.blocks == 1 ? "" : "s", occupancy.warps, occupancy.most_warps, occupancy.limited_by,
                   kernel.compiled ? "" : " (estimated; --compile counts registers)"));
  const char* label = "atoms";
  for (const std::string& atom : gemm::atom_spellings(config)) line(std::exchange(label, ""), atom);
  return text;
}

std::string choices_table(const std::vector<TileSuggestion>& suggestions) {
  output::Table table({{"choice"},
                       {"threads", output::Align::right},
                       {"shared", output::Align::right},
                       {"reuse", output::Align::right},
                       {"blocks/SM", output::Align::right}});
  for (const auto& [choice, kernel] : suggestions) {
    table.add({choice == gemm::Choice{} ? "no flags" : gemm::flags_of(choice),
               std::to_string(gemm::threads(kernel.config)), kibibytes(gemm::shared_bytes(kernel.config)),
               fmt::format("{:.3g}", shared_reuse(kernel.config)), std::to_string(tile_occupancy(kernel).blocks)});
  }
  return table.text();
}

/// Whether no kernel could break the rule. The others follow from how our GEMM is built.
bool is_of_hardware(gemm::TileRule rule) {
  using enum gemm::TileRule;
  return is_one_of(rule, arch, simt_threads, threads, warpgroup_shape, registers, shared);
}

/// The same choice with the warp tile that its --warp would give as counts of warps, if that is legal.
std::optional<gemm::Choice> from_warp_counts(Arch arch, const gemm::Problem& problem, gemm::Choice choice) {
  if (!choice.block || !choice.warp) return std::nullopt;
  const Shape block = *choice.block;
  const Shape counts = *choice.warp;
  if (counts.m < 1 || counts.n < 1 || counts.k != 1 || block.m % counts.m != 0 || block.n % counts.n != 0)
    return std::nullopt;
  choice.warp = {block.m / counts.m, block.n / counts.n, block.k};
  return is_legal(any_config(arch, problem, choice)) ? std::optional(choice) : std::nullopt;
}

const char* choices_heading(const TileAdvice& advice) {
  if (advice.sm_count) return "The runners-up";
  return advice.legal() ? "Other usual blocks" : "The nearest legal choices";
}

}  // namespace

TileAdvice advise(Arch arch, const gemm::Problem& given, const gemm::Choice& choice, bool compile) {
  gemm::validate(given);
  const gemm::Problem problem = gemm::as_multiplied(given);
  const gemm::Config config = any_config(arch, problem, choice);
  TileAdvice advice{.arch = arch, .problem = given, .choice = choice, .violation = gemm::first_violation(config)};
  if (advice.violation.rule != gemm::TileRule::none) {
    const std::optional<gemm::Choice> counted = from_warp_counts(arch, problem, choice);
    advice.has_warp_counts = counted.has_value();
    for (const gemm::Choice& near : counted ? std::vector{*counted} : nearest_legal(arch, problem, choice)) {
      advice.suggestions.push_back({near, tile_kernel(any_config(arch, problem, near))});
    }
    return advice;
  }
  TileKernel& kernel = advice.kernel.emplace(tile_kernel(config));
  if (compile) {
    const runtime::Binary binary = runtime::compile(gemm::kernel_source(config, arch));
    if (const runtime::KernelResources* used = binary.resources(gemm::kernel_symbol(config))) kernel.compiled = *used;
  }
  if (choice.block) return advice;
  for (const gemm::Choice& way : ways_to_read(arch, problem, choice)) {
    const gemm::Config other = gemm::complete(arch, problem, way);
    const bool round =
        !gemm::uses_wgmma(other.pipeline) || (other.tile.block.n % 64 == 0 && other.tile.block.m % 192 != 0);
    if (is_legal(other) && other != config && round) advice.suggestions.push_back({way, tile_kernel(other)});
  }
  return advice;
}

TileAdvice advise_for_shape(const runtime::Device& device, const gemm::Problem& problem, const gemm::Choice& choice,
                            bool compile) {
  gemm::validate(problem);
  std::vector<gemm::Selection> ranked;
  try {
    ranked = gemm::rank_kernels(device, problem, choice);
  } catch (const BadInput&) {
    TileAdvice advice = advise(device.arch, problem, choice, false);
    if (advice.legal()) throw;  // The tile is sound, and only this problem does not suit it.
    return advice;
  }
  const auto settings = [](const gemm::Selection& one) { return gemm::choice_of(one.config, one.splits); };
  TileAdvice advice = advise(device.arch, problem, settings(ranked.front()), compile);
  // These settings also say how K is split, which is no part of a kernel's configuration.
  if (advice.kernel) advice.kernel->settings = advice.choice;
  advice.sm_count = device.sm_count;
  for (std::size_t i = 1; i < std::min<std::size_t>(ranked.size(), most_suggestions + 1); ++i) {
    advice.suggestions.push_back({settings(ranked[i]), tile_kernel(ranked[i].config)});
  }
  return advice;
}

Json to_result(const TileAdvice& advice) {
  Json json = output::make_result("tiles", output::Source::model);
  json.update({{"arch", arch_name(advice.arch)},
               {"dtype", gemm::dtype_name(advice.problem)},
               {"layout", gemm::layout_name(advice.problem.a_order, advice.problem.b_order)},
               {"flags", gemm::flags_of(advice.choice)},
               {"legal", advice.legal()},
               {"violations", Json::array()},
               {"suggestions", Json::array()},
               {"kernel", advice.kernel ? kernel_json(*advice.kernel) : Json()}});
  if (!advice.legal())
    json["violations"].push_back({{"rule", advice.violation.name},
                                  {"message", gemm::explain(advice.violation)},
                                  {"of_hardware", is_of_hardware(advice.violation.rule)}});
  for (const auto& [choice, kernel] : advice.suggestions) {
    json["suggestions"].push_back({{"flags", gemm::flags_of(choice)}, {"kernel", kernel_json(kernel)}});
  }
  if (advice.sm_count) json.update({{"problem", gemm::describe(advice.problem)}, {"sm_count", *advice.sm_count}});
  return json;
}

std::string tiles_text(const TileAdvice& advice, bool colour) {
  const bool legal = advice.legal();
  const gemm::Problem& problem = advice.problem;
  std::string text = fmt::format(
      "{} for {} {} on {}, by the rules.\n",
      output::paint(legal ? "Legal" : "Not legal", legal ? output::Tone::good : output::Tone::bad, colour),
      gemm::dtype_name(problem), gemm::layout_name(problem.a_order, problem.b_order), arch_name(advice.arch));
  if (!legal) {
    text += gemm::explain(advice.violation) + "\n";
    text += advice.has_warp_counts
                ? "--warp takes the part of the block that one warp computes, and these look like counts of warps.\n"
            : is_of_hardware(advice.violation.rule)
                ? "That is a limit of the hardware.\n"
                : "That is a rule of lanewise's GEMM, which another kernel need not have.\n";
  }
  if (advice.sm_count) {
    text += fmt::format("The cost model chooses it for {} on {} SMs.\n", gemm::describe(problem), *advice.sm_count);
  }
  if (advice.kernel) text += "\n" + costs(*advice.kernel);
  if (advice.suggestions.empty()) return text;
  return text + fmt::format("\n{}:\n{}", choices_heading(advice), choices_table(advice.suggestions));
}

}  // namespace lw::inspect
