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
#include <lanewise/support/json_cells.hpp>

namespace lw::inspect {
namespace {

using support::Json;

Json shape_json(Shape shape) { return {shape.m, shape.n, shape.k}; }

Json occupancy_json(const gemm::Config& config, std::optional<int> registers) {
  const gemm::Occupancy occupancy = gemm::occupancy_of(config, registers);
  const int blocks = occupancy.blocks();
  const char* slots = blocks == limits_of(config.arch).blocks ? "blocks" : "threads";
  const char* limit = blocks == occupancy.by_shared ? "shared memory" : slots;
  return {{"blocks_per_sm", blocks},
          {"warps_per_sm", blocks * gemm::threads(config) / warp_lanes},
          {"most_warps_per_sm", limits_of(config.arch).threads / warp_lanes},
          {"limited_by", blocks == occupancy.by_registers ? "registers" : limit}};
}

/// Multiply-adds for each element that is read.
double reuse(Shape part) { return 1.0 * part.m * part.n / (part.m + part.n); }

Json kernel_json(const gemm::Config& config, const runtime::KernelResources* compiled = nullptr) {
  const gemm::Tile& tile = config.tile;
  const bool simt = config.pipeline == gemm::PipelineKind::simt;
  return {
      {"name", gemm::kernel_name(config)},
      {"flags", gemm::flags_of(gemm::choice_of(config))},
      {"pipeline", name(config.pipeline)},
      {"block", shape_json(tile.block)},
      {"warp", shape_json(tile.warp)},
      {"thread", simt ? shape_json(tile.thread) : Json()},
      {"stages", tile.stages},
      {"threads", gemm::threads(config)},
      {"least_registers", gemm::least_registers(config)},
      {"most_registers", gemm::register_budget(config)},
      {"registers", compiled != nullptr ? Json(compiled->registers) : Json()},
      {"spill_bytes", compiled != nullptr ? Json(compiled->spill_bytes()) : Json()},
      {"shared_bytes", gemm::shared_bytes(config)},
      {"most_shared_bytes", limits_of(config.arch).shared_bytes_per_block},
      {"global_reuse", reuse(tile.block)},
      {"shared_reuse", reuse(simt ? tile.thread : tile.warp)},
      {"occupancy", occupancy_json(config, compiled != nullptr ? std::optional(compiled->registers) : std::nullopt)},
      {"atoms", gemm::atom_spellings(config)}};
}

Json suggestion_json(const gemm::Choice& choice, const gemm::Config& config) {
  return {{"flags", gemm::flags_of(choice)}, {"kernel", kernel_json(config)}};
}

}  // namespace

Json advise(Arch arch, const gemm::Problem& problem, const gemm::Choice& choice, bool compile) {
  gemm::validate(problem);
  const gemm::Config config = any_config(arch, problem, choice);
  const gemm::Violation broken = gemm::first_violation(config);
  Json json = output::make_result("tiles", output::Source::model);
  json.update({{"arch", arch_name(arch)},
               {"dtype", name(problem.type)},
               {"layout", gemm::layout_name(problem.a_order, problem.b_order)},
               {"flags", gemm::flags_of(choice)},
               {"legal", broken.rule == gemm::TileRule::none},
               {"violations", Json::array()},
               {"suggestions", Json::array()},
               {"kernel", nullptr}});
  if (broken.rule != gemm::TileRule::none) {
    json["violations"].push_back({{"rule", broken.name}, {"message", gemm::explain(broken)}});
    for (const gemm::Choice& near : nearest_legal(arch, problem, choice)) {
      json["suggestions"].push_back(suggestion_json(near, any_config(arch, problem, near)));
    }
    return json;
  }
  const runtime::Binary binary = compile ? runtime::compile(gemm::kernel_source(config, arch)) : runtime::Binary{};
  json["kernel"] = kernel_json(config, binary.resources(gemm::kernel_name(config)));
  if (choice.block) return json;
  for (const gemm::Choice& way : ways_to_read(arch, problem, choice)) {
    const gemm::Config other = gemm::complete(arch, problem, way);
    const bool round =
        !gemm::uses_wgmma(other.pipeline) || (other.tile.block.n % 64 == 0 && other.tile.block.m % 192 != 0);
    if (is_legal(other) && other != config && round) json["suggestions"].push_back(suggestion_json(way, other));
  }
  return json;
}

Json advise_for_shape(const runtime::Device& device, const gemm::Problem& problem, const gemm::Choice& choice,
                      bool compile) {
  const std::vector<gemm::Selection> ranked = gemm::rank_kernels(device, problem, choice);
  const auto settings = [](const gemm::Selection& one) { return gemm::choice_of(one.config, one.splits); };
  Json json = advise(device.arch, problem, settings(ranked.front()), compile);
  json["kernel"]["flags"] = json["flags"];
  json["problem"] = gemm::describe(problem);
  json["sm_count"] = device.sm_count;
  for (std::size_t i = 1; i < std::min<std::size_t>(ranked.size(), most_suggestions + 1); ++i) {
    json["suggestions"].push_back(suggestion_json(settings(ranked[i]), ranked[i].config));
  }
  return json;
}

bool found_legal(const Json& advice) { return advice.at("legal") == true; }

namespace {

using support::detail::cell;

std::string kibibytes(const Json& bytes) { return fmt::format("{:.4g} KiB", bytes.get<double>() / 1024); }

std::string registers_line(const Json& kernel) {
  std::string line = fmt::format("at least {} and at most {} a thread", cell(kernel.at("least_registers")),
                                 cell(kernel.at("most_registers")));
  if (kernel.at("registers").is_null()) return line;
  return line + fmt::format("; ptxas launches it with {} and spills {} bytes", cell(kernel.at("registers")),
                            cell(kernel.at("spill_bytes")));
}

std::string costs(const Json& kernel) {
  const Json& occupancy = kernel.at("occupancy");
  const int blocks = occupancy.at("blocks_per_sm");
  const bool on_cores = !kernel.at("thread").is_null();
  std::string text;
  const auto line = [&](const char* label, const std::string& value) {
    text += fmt::format("  {:<15}{}\n", label, value);
  };
  line("kernel", cell(kernel.at("name")));
  line("settings", cell(kernel.at("flags")));
  line("threads", cell(kernel.at("threads")));
  line("registers", registers_line(kernel));
  line("shared memory",
       fmt::format("{} of {}", kibibytes(kernel.at("shared_bytes")), kibibytes(kernel.at("most_shared_bytes"))));
  line("reuse", fmt::format("{:.3g} multiply-adds for each element read from shared memory{}, {:.3g} from global",
                            kernel.at("shared_reuse").get<double>(), on_cores ? " (an 8x8 thread tile has 4)" : "",
                            kernel.at("global_reuse").get<double>()));
  line("occupancy", fmt::format("{} block{} an SM, {} of {} warps, limited by {}{}", blocks, blocks == 1 ? "" : "s",
                                cell(occupancy.at("warps_per_sm")), cell(occupancy.at("most_warps_per_sm")),
                                cell(occupancy.at("limited_by")),
                                kernel.at("registers").is_null() ? " (estimated; --compile counts registers)" : ""));
  const char* label = "atoms";
  for (const Json& atom : kernel.at("atoms")) line(std::exchange(label, ""), cell(atom));
  return text;
}

std::string choices_table(const Json& suggestions) {
  output::Table table({{"choice"},
                       {"threads", output::Align::right},
                       {"shared", output::Align::right},
                       {"reuse", output::Align::right},
                       {"blocks/SM", output::Align::right}});
  for (const Json& suggestion : suggestions) {
    const Json& kernel = suggestion.at("kernel");
    table.add({cell(suggestion.at("flags")), cell(kernel.at("threads")), kibibytes(kernel.at("shared_bytes")),
               fmt::format("{:.3g}", kernel.at("shared_reuse").get<double>()),
               cell(kernel.at("occupancy").at("blocks_per_sm"))});
  }
  return table.text();
}

}  // namespace

std::string tiles_text(const Json& result, bool colour) {
  const bool legal = result.at("legal");
  std::string text =
      fmt::format("{} for {} {} on {}, by the rules.\n",
                  output::paint(legal ? "Legal" : "Not legal", legal ? output::Tone::good : output::Tone::bad, colour),
                  cell(result.at("dtype")), cell(result.at("layout")), cell(result.at("arch")));
  for (const Json& violation : result.at("violations")) text += cell(violation.at("message")) + "\n";
  const bool chosen = result.contains("problem");
  if (chosen) {
    text += fmt::format("The cost model chooses it for {} on {} SMs.\n", cell(result.at("problem")),
                        cell(result.at("sm_count")));
  }
  if (legal) text += "\n" + costs(result.at("kernel"));
  if (result.at("suggestions").empty()) return text;
  return text +
         (chosen  ? "\nThe runners-up:\n"
          : legal ? "\nOther usual blocks:\n"
                  : "\nThe nearest legal choices:\n") +
         choices_table(result.at("suggestions"));
}

}  // namespace lw::inspect
