#include <lanewise/inspect/nearest_tiles.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

namespace lw::inspect {
namespace {

constexpr std::size_t most_for_one_setting = 2;

double distance(int from, int to) { return std::abs(std::log2(1.0 * to / std::max(from, 1))); }

/// Halves, doubles and the round numbers on either side.
std::set<int> values_near(int value) {
  const int x = std::clamp(value, 1, gemm::largest_block_side);
  const auto power = static_cast<int>(std::bit_floor(static_cast<unsigned>(x)));
  std::set<int> values{x, x / 2, 2 * x, power / 4, power / 2, power, 2 * power, 4 * power, 8 * power};
  for (const int unit : {16, 64}) values.insert({x / unit * unit, round_up(x, unit)});
  std::erase_if(values, [](int near) { return near < 1 || near > gemm::largest_block_side; });
  return values;
}

template <class Value>
using Ranked = std::vector<std::pair<double, Value>>;

Ranked<int> neighbours(int value) {
  Ranked<int> found;
  for (int near = 1; near <= gemm::most_stages; ++near) found.emplace_back(distance(value, near), near);
  return found;
}

Ranked<gemm::Cluster> neighbours(gemm::Cluster cluster) {
  Ranked<gemm::Cluster> found;
  for (const gemm::Cluster near : {gemm::Cluster{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {4, 2}}) {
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
void vary(Ranked<gemm::Choice>& found, const gemm::Choice& choice, std::optional<Value> gemm::Choice::* setting,
          Legal legal) {
  constexpr std::size_t most_tries = 120;
  const std::optional<Value>& given = choice.*setting;
  if (!given) return;
  Ranked<Value> values = neighbours(*given);
  std::ranges::stable_sort(values, {}, &std::pair<double, Value>::first);
  values.resize(std::min(values.size(), most_tries));
  const std::size_t enough = found.size() + (is_same<Value, Shape> ? most_for_one_setting : 1);
  for (const auto& [far, value] : values) {
    gemm::Choice varied = choice;
    varied.*setting = value;
    if (legal(varied)) found.emplace_back(far, varied);
    if (found.size() == enough) return;
  }
}

}  // namespace

std::vector<gemm::Choice> ways_to_read(Arch arch, const gemm::Problem& problem, const gemm::Choice& choice) {
  std::vector<gemm::PipelineKind> pipelines;
  for (const gemm::PipelineKind pipeline : gemm::pipeline_kinds) {
    if (pipeline == gemm::PipelineKind::pingpong) continue;  // It takes no tile that wgmma does not.
    if (gemm::suits(pipeline, problem) && gemm::runs_on(arch, pipeline, problem.type)) pipelines.push_back(pipeline);
  }
  if (pipelines.empty()) pipelines = {problem.type == Type::f32 ? gemm::PipelineKind::simt : gemm::PipelineKind::mma};
  if (choice.pipeline) pipelines = {*choice.pipeline};
  std::vector<gemm::Choice> ways;
  for (const gemm::PipelineKind pipeline : pipelines) {
    for (const Shape block : gemm::blocks_to_try(pipeline, problem.type, choice)) {
      gemm::Choice& way = ways.emplace_back(choice);
      way.pipeline = pipeline;
      way.block = block;
    }
  }
  return ways;
}

gemm::Config any_config(Arch arch, const gemm::Problem& problem, const gemm::Choice& choice) {
  std::optional<gemm::Config> best;
  for (const gemm::Choice& way : ways_to_read(arch, problem, choice)) {
    const gemm::Config config = gemm::complete(arch, problem, way);
    if (is_legal(config)) return config;
    if (!best || gemm::first_violation(config).rule > gemm::first_violation(*best).rule) best = config;
  }
  return best.value_or(gemm::Config{});
}

std::vector<gemm::Choice> nearest_legal(Arch arch, const gemm::Problem& problem, const gemm::Choice& choice) {
  const auto legal = [&](const gemm::Choice& varied) { return is_legal(any_config(arch, problem, varied)); };
  Ranked<gemm::Choice> found;
  for (const auto setting : {&gemm::Choice::copy_bytes, &gemm::Choice::stages, &gemm::Choice::band})
    vary(found, choice, setting, legal);
  vary(found, choice, &gemm::Choice::cluster, legal);
  for (const auto setting : {&gemm::Choice::thread, &gemm::Choice::warp, &gemm::Choice::block})
    vary(found, choice, setting, legal);
  // Where no one setting is enough, keep only the block, or one near it, or nothing.
  const gemm::Choice block_only{.block = choice.block};
  if (found.empty() && legal(block_only)) found.emplace_back(0, block_only);
  if (found.empty()) vary(found, block_only, &gemm::Choice::block, legal);
  if (found.empty() && legal({}))
    found.emplace_back(0, gemm::Choice{.block = any_config(arch, problem, {}).tile.block});
  std::ranges::stable_sort(found, {}, &std::pair<double, gemm::Choice>::first);
  std::vector<gemm::Choice> nearest;
  for (const auto& [far, near] : found) {
    if (nearest.size() < most_suggestions) nearest.push_back(near);
  }
  return nearest;
}

}  // namespace lw::inspect
