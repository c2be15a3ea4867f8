#include <lanewise/gemm/advice.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/gemm/cost.hpp>
#include <lanewise/gemm/dispatch.hpp>
#include <lanewise/gemm/instance.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>

namespace lw::gemm {
namespace {

using formats::Json;

constexpr std::size_t most_suggestions = 5;
constexpr std::size_t most_for_one_setting = 2;

/// Each pipeline and block that the gaps allow. Pipelines that cannot take the type or target stay only if none can.
std::vector<Choice> ways_to_read(Arch arch, const Problem& problem, const Choice& choice) {
  std::vector<PipelineKind> pipelines;
  for (const PipelineKind pipeline : {PipelineKind::wgmma, PipelineKind::mma, PipelineKind::simt}) {
    if (takes(pipeline, problem.type) && runs_on(arch, pipeline, problem.type)) pipelines.push_back(pipeline);
  }
  if (pipelines.empty()) pipelines = {problem.type == Type::f32 ? PipelineKind::simt : PipelineKind::mma};
  if (choice.pipeline) pipelines = {*choice.pipeline};
  std::vector<Choice> ways;
  for (const PipelineKind pipeline : pipelines) {
    for (const Shape block : blocks_to_try(pipeline, problem.type, choice)) {
      Choice& way = ways.emplace_back(choice);
      way.pipeline = pipeline;
      way.block = block;
    }
  }
  return ways;
}

double distance(int from, int to) { return std::abs(std::log2(1.0 * to / std::max(from, 1))); }

/// Halves, doubles and the round numbers on either side.
std::set<int> values_near(int value) {
  const int x = std::clamp(value, 1, 512);
  const auto power = static_cast<int>(std::bit_floor(static_cast<unsigned>(x)));
  std::set<int> values{x, x / 2, 2 * x, power / 4, power / 2, power, 2 * power, 4 * power, 8 * power};
  for (const int unit : {16, 64}) values.insert({x / unit * unit, round_up(x, unit)});
  std::erase_if(values, [](int near) { return near < 1 || near > 512; });
  return values;
}

template <class Value>
using Ranked = std::vector<std::pair<double, Value>>;

Ranked<int> neighbours(int value) {
  Ranked<int> found;
  for (int near = 1; near <= 16; ++near) found.emplace_back(distance(value, near), near);
  return found;
}

Ranked<Cluster> neighbours(Cluster cluster) {
  Ranked<Cluster> found;
  for (const Cluster near : {Cluster{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {4, 2}}) {
    found.emplace_back(distance(cluster.m, near.m) + distance(cluster.n, near.n), near);
  }
  return found;
}

/// Of two that are equally far, the squarer comes first, since it reuses more.
Ranked<Shape> neighbours(Shape shape) {
  Ranked<Shape> found;
  for (const int m : values_near(shape.m)) {
    for (const int n : values_near(shape.n)) {
      for (const int k : values_near(shape.k)) {
        found.emplace_back(distance(shape.m, m) + distance(shape.n, n) + distance(shape.k, k) + 0.01 * distance(m, n),
                           Shape{m, n, k});
      }
    }
  }
  return found;
}

/// Adds the nearest legal values of one setting, if it was given.
template <class Value, class Legal>
void vary(Ranked<Choice>& found, const Choice& choice, std::optional<Value> Choice::* setting, Legal legal) {
  constexpr std::size_t most_tries = 120;
  const std::optional<Value>& given = choice.*setting;
  if (!given) return;
  Ranked<Value> values = neighbours(*given);
  std::ranges::stable_sort(values, {}, &std::pair<double, Value>::first);
  values.resize(std::min(values.size(), most_tries));
  const std::size_t enough = found.size() + (is_same<Value, Shape> ? most_for_one_setting : 1);
  for (const auto& [far, value] : values) {
    Choice varied = choice;
    varied.*setting = value;
    if (legal(varied)) found.emplace_back(far, varied);
    if (found.size() == enough) return;
  }
}

Json shape_json(Shape shape) { return {shape.m, shape.n, shape.k}; }

Json occupancy_json(const Config& config, std::optional<int> registers) {
  const Occupancy occupancy = occupancy_of(config, registers);
  const int blocks = occupancy.blocks();
  const char* limit = blocks == occupancy.by_shared ? "shared memory" : "threads";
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
  Json atoms = Json::array();
  for (const Form& form : atoms_of(config)) atoms.push_back(spelling(form));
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
      {"atoms", atoms}};
}

Json suggestion_json(const Choice& choice, const Config& config) {
  return {{"flags", flags_of(choice)}, {"kernel", kernel_json(config)}};
}

}  // namespace

Config any_config(Arch arch, const Problem& problem, const Choice& choice) {
  std::optional<Config> best;
  for (const Choice& way : ways_to_read(arch, problem, choice)) {
    const Config config = complete(arch, problem, way);
    if (is_legal(config)) return config;
    if (!best || first_violation(config).rule > first_violation(*best).rule) best = config;
  }
  return best.value_or(Config{});
}

std::vector<Choice> nearest_legal(Arch arch, const Problem& problem, const Choice& choice) {
  const auto legal = [&](const Choice& varied) { return is_legal(any_config(arch, problem, varied)); };
  Ranked<Choice> found;
  for (const auto setting : {&Choice::copy_bytes, &Choice::stages, &Choice::band}) vary(found, choice, setting, legal);
  vary(found, choice, &Choice::cluster, legal);
  for (const auto setting : {&Choice::thread, &Choice::warp, &Choice::block}) vary(found, choice, setting, legal);
  // Where no one setting is enough, keep only the block, or one near it, or nothing.
  const Choice block_only{.block = choice.block};
  if (found.empty() && legal(block_only)) found.emplace_back(0, block_only);
  if (found.empty()) vary(found, block_only, &Choice::block, legal);
  if (found.empty() && legal({})) found.emplace_back(0, Choice{.block = any_config(arch, problem, {}).tile.block});
  std::ranges::stable_sort(found, {}, &std::pair<double, Choice>::first);
  std::vector<Choice> nearest;
  for (const auto& [far, near] : found) {
    if (nearest.size() < most_suggestions) nearest.push_back(near);
  }
  return nearest;
}

Json advise(Arch arch, const Problem& problem, const Choice& choice, bool compile) {
  validate(problem);
  const Config config = any_config(arch, problem, choice);
  const Violation broken = first_violation(config);
  Json json = formats::make_result("tiles", formats::Source::model);
  json.update({{"arch", fmt::format("sm_{}", arch.sm)},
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

}  // namespace lw::gemm
