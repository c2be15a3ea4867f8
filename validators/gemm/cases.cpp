#include <lanewise/validators/gemm/cases.hpp>

#include <algorithm>
#include <array>
#include <random>
#include <span>
#include <tuple>

#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/validators/gemm/tensors.hpp>
#include <lanewise/validators/gemm/verifier.hpp>

namespace lw::validators {
namespace {

using gemm::PipelineKind;
using gemm::Problem;

/// The standard's distributions differ between libraries, so a seed would not name the same cases everywhere.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  int below(int limit) { return static_cast<int>(engine_() % static_cast<std::uint64_t>(limit)); }
  bool one_in(int odds) { return below(odds) == 0; }

  template <class Value, std::size_t Count>
  Value among(const Value (&values)[Count]) {
    return values[below(Count)];
  }

 private:
  std::mt19937_64 engine_;
};

struct TypedPipeline {
  PipelineKind pipeline;
  Type type;
};

/// Each pair that runs on `arch`. Pipelines with few types come up more than once.
std::vector<TypedPipeline> kinds_for(Arch arch) {
  std::vector<TypedPipeline> kinds;
  for (const PipelineKind pipeline : gemm::pipeline_kinds) {
    for (const Type type : gemm::input_types) {
      if (!gemm::takes(pipeline, type)) continue;
      if (!gemm::runs_on(arch, pipeline, type)) continue;
      kinds.insert(kinds.end(), type == Type::f32 ? 3 : type == Type::f64 || is_half(type) ? 2 : 1, {pipeline, type});
    }
  }
  return kinds;
}

gemm::Fusion draw_fusion(Dice& dice, PipelineKind pipeline) {
  gemm::Fusion fusion;
  if (const int style = dice.below(4); style == 0) {
    fusion.bias = !dice.one_in(4);
    fusion.activation = dice.among(gemm::activations);
    fusion.residual = dice.one_in(2);
  } else if (style == 1) {
    fusion.epilogue = sample_epilogue;
    fusion.inputs.resize(dice.below(4));
    for (gemm::Input& input : fusion.inputs) {
      input.type = dice.among({Type::none, Type::none, Type::f32, Type::bf16, Type::f16, Type::s32});
      input.spread = dice.among(gemm::spreads);
    }
  }
  if (pipeline == PipelineKind::registers) {
    fusion.a_count = 1 + dice.below(gemm::most_combined);
    fusion.b_count = 1 + dice.below(3);
    if (dice.one_in(2)) fusion.combine_a = sample_combiner;
    if (dice.one_in(2)) fusion.combine_b = sample_combiner;
  }
  if (!(fusion.epilogue + fusion.combine_a + fusion.combine_b).empty()) fusion.source = sample_functors;
  return fusion;
}

/// The part of a problem that is compiled into its kernel.
Problem draw_family(Dice& dice, TypedPipeline kind) {
  Problem problem{.type = kind.type};
  problem.a_order = dice.among({Order::row, Order::col});
  problem.b_order = dice.among({Order::row, Order::col});
  const Type out = dice.among(gemm::output_types);
  if (gemm::gives(kind.type, out)) problem.out = out;
  if (dice.one_in(3)) problem.alpha = 2;
  if (dice.one_in(4)) problem.beta = 1;
  problem.scaled = is_fp8(kind.type) && !dice.one_in(4);
  problem.fusion = draw_fusion(dice, kind.pipeline);
  return problem;
}

gemm::Choice draw_choice(Dice& dice, TypedPipeline kind) {
  gemm::Choice choice{.pipeline = kind.pipeline};
  const int slab = gemm::widest_slab_bytes / gemm::bytes(kind.type);
  if (gemm::uses_wgmma(kind.pipeline)) {
    choice.block = {dice.among({64, 64, 128, 128, 192, 256}), dice.among({16, 48, 64, 64, 128, 128, 192, 256}),
                    dice.among({slab, slab, slab, 2 * slab})};
    choice.cluster = dice.among<gemm::Cluster>({{1, 1}, {1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}});
  } else if (kind.pipeline == PipelineKind::tcgen05) {
    choice.block = {gemm::tensor_rows, dice.among({16, 48, 64, 128, 128, 192, 256}),
                    dice.among({slab, slab, 2 * slab})};
    choice.cluster = dice.among<gemm::Cluster>({{1, 1}, {2, 1}});
  } else if (kind.pipeline == PipelineKind::simt) {
    choice.block = {dice.among({16, 32, 64, 96, 128}), dice.among({32, 64, 128}), dice.among({8, 16, 32})};
    choice.thread = {dice.among({1, 2, 3, 4, 8}), dice.among({2, 4, 8}), dice.among({1, 2, 4})};
  } else {
    choice.block = {dice.among({16, 32, 64, 128}), dice.among({32, 64, 128}), dice.among({slab / 2, slab, 2 * slab})};
  }
  if (!gemm::uses_tma(kind.pipeline) && dice.one_in(4)) choice.copy_bytes = dice.among({4, 8});
  if (dice.one_in(2)) choice.stages = 2 + dice.below(4);
  if (dice.one_in(3)) choice.store = dice.among(gemm::epilogue_kinds);
  choice.band = dice.among({4, 8, 16});
  return choice;
}

/// Often just beside a multiple of the tile's side.
int draw_extent(Dice& dice, int side, int most) {
  if (dice.one_in(40)) return 0;
  if (dice.one_in(8)) return 1 + dice.below(8);
  if (dice.one_in(3)) return side * (1 + dice.below(std::max(most / side, 1))) + dice.below(3) - 1;
  return 1 + dice.below(most);
}

void draw_shape(Dice& dice, Problem& problem, Shape block, int shrink) {
  // Many tiles make blocks loop and stream-K run whole waves; a long k makes rings wrap and splits uneven.
  const int style = dice.below(8);
  const int side = (style == 0 ? 3000 : 400) / shrink;
  problem.m = draw_extent(dice, block.m, side);
  problem.n = draw_extent(dice, block.n, side);
  problem.k = draw_extent(dice, block.k, (style == 1 ? 5000 : 600) / shrink);
  if (style > 1 && dice.one_in(3)) problem.batches = dice.one_in(20) ? 0 : 2 + dice.below(5);
}

/// `unit` is 1, or makes every line and batch start aligned.
void draw_strides(Dice& dice, Problem& problem, int unit) {
  const auto pad = [&](gemm::GlobalMatrix matrix, std::int64_t& ld, std::int64_t& stride, bool may_repeat) {
    const std::int64_t pitch = round_up(matrix.line_elements, unit) + (dice.one_in(2) ? unit * dice.below(9) : 0);
    if (pitch != matrix.line_elements) ld = pitch;
    if (problem.batches < 2 || dice.one_in(2)) return;
    stride = (matrix.lines + dice.below(3)) * pitch + (dice.one_in(2) ? unit * dice.below(5) : 0);
    if (may_repeat && dice.one_in(3)) stride = 0;
  };
  pad(gemm::matrix_of(problem, Operand::a), problem.lda, problem.stride_a, true);
  pad(gemm::matrix_of(problem, Operand::b), problem.ldb, problem.stride_b, true);
  if (problem.adds_c()) pad(gemm::matrix_of(problem, Operand::c), problem.ldc, problem.stride_c, true);
  pad(gemm::matrix_of(problem, Operand::d), problem.ldd, problem.stride_d, false);
  for (gemm::Input& input : problem.fusion.inputs) {
    if (input.spread == gemm::Spread::matrix) pad(gemm::matrix_of(problem, Operand::d), input.ld, input.stride, true);
  }
}

GemmCase draw_case(Dice& dice, const GemmCase& family, int shrink) {
  for (;;) {
    GemmCase drawn = family;
    Problem& problem = drawn.problem;
    draw_shape(dice, problem, family.config.tile.block, shrink);
    const int unit = dice.among({1, 16});
    if (unit > 1 && !dice.one_in(4)) {
      for (int* extent : {&problem.m, &problem.n, &problem.k}) *extent = round_up(*extent, unit);
    }
    if (problem.f32tc) problem.k += gemm::least_split_k;
    if (problem.sparse) problem.batches = 1;
    if (problem.fusion.gated) std::tie(problem.n, problem.k) = std::pair(2 * problem.n, std::max(problem.k, 1));
    if (dice.one_in(8)) problem.a_order = dice.among({Order::row, Order::col});
    if (dice.one_in(5)) problem.alignment = dice.among({1, 2, 4, 8});
    if (problem.alpha != 1) problem.alpha = dice.among({-1.0, 0.5, 2.0, 0.25, 0.3});
    if (problem.adds_c()) problem.beta = dice.among({1.0, -2.0, 0.5, 0.7});
    draw_strides(dice, problem, unit);
    if (gemm::splits_every_tile(family.config.partition) && dice.one_in(2)) drawn.splits = 1 + dice.below(9);
    if (!gemm::why_unsupported(drawn.config, family.problem.fusion, problem)) return drawn;
  }
}

bool fits(const runtime::Device& device, const gemm::Config& config) {
  return is_legal(config) && shared_bytes(config) <= device.shared_bytes_per_block;
}

GemmCase draw_kernel(Dice& dice, const runtime::Device& device, TypedPipeline kind, gemm::PartitionKind partition) {
  for (;;) {
    GemmCase family{.problem = draw_family(dice, kind)};
    gemm::Choice choice = draw_choice(dice, kind);
    const bool lacks_it = kind.pipeline == PipelineKind::pingpong
                              ? gemm::one_tile_each(partition)
                              : kind.pipeline == PipelineKind::tcgen05 && partition == gemm::PartitionKind::stream_k;
    if (!lacks_it) choice.partition = partition;
    family.config = gemm::complete(device.arch, family.problem, choice);
    if (fits(device, family.config)) return family;
  }
}

/// What a problem may ask for beyond its types and its epilogue.
constexpr std::array<void (*)(Problem&), 7> specialties{
    [](Problem& problem) { problem.sparse = true; },
    [](Problem& problem) { problem.f32tc = std::exchange(problem.type, Type::f32) == Type::f16; },
    [](Problem& problem) { problem.scaling = gemm::Scaling::block; },
    [](Problem& problem) { problem.fusion.gated = true; },
    [](Problem& problem) { problem.scaling = gemm::Scaling::row; },
    [](Problem& problem) { problem.b_type = problem.type == Type::e4m3 ? Type::e5m2 : Type::e4m3; },
    [](Problem& problem) { problem.invariant = true; }};

/// A kernel with that specialty, and now and then a second one. There is none if the GPU cannot have it.
std::optional<GemmCase> draw_special_kernel(Dice& dice, const runtime::Device& device, std::size_t specialty) {
  const std::vector<TypedPipeline> kinds = kinds_for(device.arch);
  for (int attempt = 0; attempt < 2000; ++attempt) {
    const TypedPipeline kind = kinds.at(dice.below(static_cast<int>(kinds.size())));
    GemmCase family{.problem = draw_family(dice, kind)};
    Problem& problem = family.problem;
    problem.k = gemm::least_split_k;
    specialties.at(specialty % specialties.size())(problem);
    if (dice.one_in(3)) specialties.at(3 + dice.below(4))(problem);
    gemm::Choice choice = draw_choice(dice, kind);
    choice.partition = dice.among(gemm::partition_kinds);
    try {
      gemm::validate(problem);
    } catch (const BadInput&) {
      continue;
    }
    if (gemm::as_multiplied(problem).type != kind.type) continue;
    family.config = gemm::complete(device.arch, problem, choice);
    if (fits(device, family.config) && !gemm::why_unsupported(family.config, problem.fusion, problem)) return family;
  }
  return std::nullopt;
}

/// `family`'s kernel with its operands exchanged, a width in eights or k split in its cluster, where that is legal.
/// Few kernels split k so, and their clusters are dealt in turn so that none is missed. `dealt` counts them.
gemm::Config draw_policies(Dice& dice, const runtime::Device& device, const GemmCase& family, std::size_t dealt) {
  constexpr std::array<gemm::Cluster, 6> splitting{{{1, 1, 2}, {1, 1, 3}, {1, 1, 4}, {1, 1, 8}, {2, 1, 2}, {1, 2, 2}}};
  if (!gemm::uses_wgmma(family.config.pipeline) || dice.one_in(4)) return family.config;
  for (int attempt = 0; attempt < 20; ++attempt) {
    const gemm::Tile& tile = family.config.tile;
    gemm::Choice choice = gemm::choice_of(family.config);
    choice.warp.reset();
    choice.stages.reset();
    if (!dice.one_in(3)) choice.operands = gemm::Operands::exchanged;
    if (dice.one_in(2)) choice.block = {tile.block.m, tile.block.n - 8, tile.block.k};
    if (gemm::one_tile_each(family.config.partition) || dice.one_in(4)) {
      choice.cluster = splitting.at((dealt + attempt / 10) % splitting.size());
      choice.partition = gemm::PartitionKind::grouped;
    } else if (dice.one_in(8)) {
      choice.cluster = {1, 3};
    }
    if (choice.operands && choice.store == gemm::EpilogueKind::staged) choice.store = gemm::EpilogueKind::direct;
    const gemm::Config config = gemm::complete(device.arch, family.problem, choice);
    if (fits(device, config) && !(family.problem.invariant && cuts_k(config))) return config;
  }
  return family.config;
}

}  // namespace

std::vector<GemmCase> gemm_cases(const runtime::Device& device, int count, std::uint64_t seed) {
  gemm::pipelines_for(device, {.type = Type::f16});
  std::vector<GemmCase> huge;
  if (count >= 1000 && !device.is_emulated) {
    for (const Problem& problem : {Problem{(1 << 21) + 8, 24, 1032}, Problem{46'400, 46'401, 24}}) {
      huge.push_back({gemm::choose(device, problem), problem});
    }
  }
  Dice dice(seed);
  // Their own, so that a seed's plain problems do not change with the policies or the specialties.
  Dice policy_dice(~seed);
  Dice special_dice(seed ^ 0x5eed);
  std::size_t specials = seed;
  std::size_t split_clusters = seed;
  const int shrink = device.is_emulated ? 4 : 1;
  const std::vector<TypedPipeline> kinds = kinds_for(device.arch);
  const int small = count - static_cast<int>(huge.size());
  const int kernels = std::min(ceil_div(small, 10), most_fuzzed_kernels - static_cast<int>(huge.size()));
  const std::span partitions(gemm::partition_kinds);
  std::vector<GemmCase> cases;
  for (std::size_t i = 0; std::cmp_less(i, kernels); ++i) {
    const std::size_t kind = i % kinds.size();
    const GemmCase family =
        draw_kernel(dice, device, kinds[kind], partitions[(kind + i / kinds.size()) % partitions.size()]);
    const std::optional<GemmCase> special =
        special_dice.one_in(3) ? draw_special_kernel(special_dice, device, specials++) : std::nullopt;
    const gemm::Config varied = draw_policies(policy_dice, device, special.value_or(family), split_clusters);
    if (varied.tile.cluster.k > 1) ++split_clusters;
    while (cases.size() < (i + 1) * small / kernels) {
      GemmCase& drawn = cases.emplace_back(draw_case(dice, family, shrink));
      if (special) drawn = draw_case(special_dice, *special, shrink);
      const int stages = ceil_div(gemm::as_multiplied(drawn.problem).k, varied.tile.block.k);
      if (stages == 0 || stages >= varied.tile.cluster.k) drawn.config = varied;
      if (!gemm::splits_every_tile(drawn.config.partition)) drawn.splits.reset();
    }
  }
  cases.insert(cases.end(), huge.begin(), huge.end());
  return cases;
}

std::vector<gemm::Config> gemm_configs(Arch arch, int count, std::uint64_t seed) {
  Dice dice(seed);
  const std::vector<TypedPipeline> kinds = kinds_for(arch);
  std::vector<gemm::Config> configs;
  while (std::cmp_less(configs.size(), count)) {
    const TypedPipeline kind = kinds[configs.size() % kinds.size()];
    Problem problem{.type = kind.type};
    problem.a_order = dice.among({Order::row, Order::col});
    problem.b_order = dice.among({Order::row, Order::col});
    gemm::Choice choice = draw_choice(dice, kind);
    const Shape block = choice.block.value_or(Shape{});
    if (dice.one_in(4)) choice.warp = {block.m / dice.among({1, 2, 4}), block.n / dice.among({1, 2, 4}), block.k};
    if (dice.one_in(8)) choice.stages = dice.below(18);
    configs.push_back(gemm::complete(arch, problem, choice));
  }
  return configs;
}

}  // namespace lw::validators
