#include <lanewise/gemm/advice.hpp>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <lanewise/gemm/dispatch.hpp>
#include <lanewise/gemm/instance.hpp>
#include <lanewise/gemm/occupancy.hpp>
#include <lanewise/ptx_atoms/archs.hpp>

namespace lw::gemm {
namespace {

using formats::Json;

Json shape_json(Shape shape) { return {shape.m, shape.n, shape.k}; }

Json occupancy_json(const Config& config, std::optional<int> registers) {
  const Occupancy occupancy = occupancy_of(config, registers);
  const int blocks = occupancy.blocks();
  const char* slots = blocks == limits_of(config.arch).blocks ? "blocks" : "threads";
  const char* limit = blocks == occupancy.by_shared ? "shared memory" : slots;
  return {{"blocks_per_sm", blocks},
          {"warps_per_sm", blocks * threads(config) / warp_lanes},
          {"most_warps_per_sm", limits_of(config.arch).threads / warp_lanes},
          {"limited_by", blocks == occupancy.by_registers ? "registers" : limit}};
}

/// Multiply-adds for each element that is read.
double reuse(Shape part) { return 1.0 * part.m * part.n / (part.m + part.n); }

Json kernel_json(const Config& config, const runtime::KernelResources* compiled = nullptr) {
  const Tile& tile = config.tile;
  const bool simt = config.pipeline == PipelineKind::simt;
  return {
      {"name", kernel_name(config)},
      {"flags", flags_of(choice_of(config))},
      {"pipeline", name(config.pipeline)},
      {"block", shape_json(tile.block)},
      {"warp", shape_json(tile.warp)},
      {"thread", simt ? shape_json(tile.thread) : Json()},
      {"stages", tile.stages},
      {"threads", threads(config)},
      {"least_registers", least_registers(config)},
      {"most_registers", register_budget(config)},
      {"registers", compiled != nullptr ? Json(compiled->registers) : Json()},
      {"spill_bytes", compiled != nullptr ? Json(compiled->spill_bytes()) : Json()},
      {"shared_bytes", shared_bytes(config)},
      {"most_shared_bytes", limits_of(config.arch).shared_bytes_per_block},
      {"global_reuse", reuse(tile.block)},
      {"shared_reuse", reuse(simt ? tile.thread : tile.warp)},
      {"occupancy", occupancy_json(config, compiled != nullptr ? std::optional(compiled->registers) : std::nullopt)},
      {"atoms", atom_spellings(config)}};
}

Json suggestion_json(const Choice& choice, const Config& config) {
  return {{"flags", flags_of(choice)}, {"kernel", kernel_json(config)}};
}

}  // namespace

Json advise(Arch arch, const Problem& problem, const Choice& choice, bool compile) {
  validate(problem);
  const Config config = any_config(arch, problem, choice);
  const Violation broken = first_violation(config);
  Json json = formats::make_result("tiles", formats::Source::model);
  json.update({{"arch", arch_name(arch)},
               {"dtype", name(problem.type)},
               {"layout", layout_name(problem.a_order, problem.b_order)},
               {"flags", flags_of(choice)},
               {"legal", broken.rule == TileRule::none},
               {"violations", Json::array()},
               {"suggestions", Json::array()},
               {"kernel", nullptr}});
  if (broken.rule != TileRule::none) {
    json["violations"].push_back({{"rule", broken.name}, {"message", explain(broken)}});
    for (const Choice& near : nearest_legal(arch, problem, choice)) {
      json["suggestions"].push_back(suggestion_json(near, any_config(arch, problem, near)));
    }
    return json;
  }
  const runtime::Binary binary = compile ? runtime::compile(kernel_source(config, arch)) : runtime::Binary{};
  json["kernel"] = kernel_json(config, binary.resources(kernel_name(config)));
  if (choice.block) return json;
  for (const Choice& way : ways_to_read(arch, problem, choice)) {
    const Config other = complete(arch, problem, way);
    const bool round = !uses_wgmma(other.pipeline) || (other.tile.block.n % 64 == 0 && other.tile.block.m % 192 != 0);
    if (is_legal(other) && other != config && round) json["suggestions"].push_back(suggestion_json(way, other));
  }
  return json;
}

Json advise_for_shape(const runtime::Device& device, const Problem& problem, const Choice& choice, bool compile) {
  const std::vector<Selection> ranked = rank_kernels(device, problem, choice);
  const auto settings = [](const Selection& one) { return choice_of(one.config, one.splits); };
  Json json = advise(device.arch, problem, settings(ranked.front()), compile);
  json["kernel"]["flags"] = json["flags"];
  json["problem"] = describe(problem);
  json["sm_count"] = device.sm_count;
  for (std::size_t i = 1; i < std::min<std::size_t>(ranked.size(), most_suggestions + 1); ++i) {
    json["suggestions"].push_back(suggestion_json(settings(ranked[i]), ranked[i].config));
  }
  return json;
}

bool found_legal(const Json& advice) { return advice.at("legal") == true; }

}  // namespace lw::gemm
