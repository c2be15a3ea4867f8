// The project's own GEMM kernels, in the emulator: so a change to them is tested without a GPU.
#include <gtest/gtest.h>
#include <bit>
#include <cstring>

#include <lanewise/gemm/dispatch.hpp>
#include <lanewise/gemm/instance.hpp>
#include <lanewise/gemm/schedule.hpp>
#include <lanewise/validators/kernel_check/arguments.hpp>

namespace lw::gemm {
namespace {

runtime::Device gpu(int sm) {
  runtime::Device device;
  device.arch = device.compile_target = {sm};
  device.sm_count = 2;
  device.l2_bytes = 1 << 25;
  device.shared_bytes_per_block = (sm == 90 ? 227 : 163) << 10;
  device.shared_bytes_per_sm = device.shared_bytes_per_block + 1024;
  return device;
}

GlobalMatrix add_buffer(emulator::Launch& launch, const Problem& problem, Operand operand) {
  const bool is_a = operand == Operand::a;
  const bool is_b = operand == Operand::b;
  const GlobalMatrix matrix =
      matrix_of(problem, operand, std::bit_cast<const void*>(emulator::address_of(launch.buffers.size())));
  emulator::Buffer buffer{is_a   ? "A"
                          : is_b ? "B"
                                 : "D",
                          emulator::ElementType::named(lw::name(problem.type)).value_or(emulator::ElementType{}),
                          is_b ? problem.k : problem.m,
                          is_a ? problem.k : problem.n,
                          is_a   ? problem.a_order
                          : is_b ? problem.b_order
                                 : Order::row,
                          matrix.line_elements,
                          !is_a && !is_b};
  buffer.grow(buffer.size_bytes());
  launch.buffers.push_back(std::move(buffer));
  return matrix;
}

TensorMap map_of(const GlobalMatrix& matrix, const SharedTile& tile, int box_lines) {
  return std::bit_cast<TensorMap>(
      validators::kernel_check::describe({.type = tile.type,
                                          .rows = static_cast<std::size_t>(matrix.lines),
                                          .cols = static_cast<std::size_t>(matrix.line_elements),
                                          .pitch_bytes = static_cast<std::size_t>(matrix.pitch_bytes),
                                          .box_rows = box_lines,
                                          .box_cols = slab_elements(tile),
                                          .swizzle_bytes = tile.slab_bytes},
                                         std::bit_cast<std::uint64_t>(matrix.data)));
}

void expect_clean(int sm, const Problem& problem, Choice choice) {
  choice.partition = is_one_of(choice.pipeline, PipelineKind::wgmma, PipelineKind::pingpong) ? PartitionKind::persistent
                                                                                             : PartitionKind::grouped;
  const Config config = choose(gpu(sm), problem, choice);
  runtime::Source source = kernel_source(config, {sm});
  source.keep_ptx = true;
  const emulator::Program program = emulator::load_program(runtime::compile(source).ptx, kernel_name(config));

  // One cluster of a persistent kernel takes every tile in turn.
  const int blocks = config.tile.cluster.size();
  const Schedule schedule = schedule_of(config, problem, 1);
  ASSERT_EQ(schedule.partial_bytes, 0U) << "this test runs no second kernel";
  const int clusters = schedule.clusters;
  emulator::Launch launch{.grid = {clusters * blocks, 1, 1},
                          .block = {threads(config), 1, 1},
                          .cluster = {blocks, 1, 1},
                          .shared_bytes = shared_bytes(config)};
  Params params{.a = add_buffer(launch, problem, Operand::a),
                .b = add_buffer(launch, problem, Operand::b),
                .d = add_buffer(launch, problem, Operand::d),
                .m = problem.m,
                .n = problem.n,
                .k = problem.k,
                .whole_tiles = schedule.whole_tiles,
                .parts = schedule.parts};
  if (program.uses("wgmma")) {
    params.a_map = map_of(params.a, stage_tile(config, Operand::a), box_lines(config, Operand::a));
    params.b_map = map_of(params.b, stage_tile(config, Operand::b), box_lines(config, Operand::b));
  }
  if (config.epilogue == EpilogueKind::tma)
    params.d_map = map_of(params.d, strip_tile(config), strip_tile(config).rows);
  std::memcpy(launch.parameters.emplace_back(sizeof params).data(), &params, sizeof params);

  const validators::KernelReport report = validators::judge_run(program, emulator::run(program, launch), source.name);
  EXPECT_FALSE(has_errors(report.findings)) << to_text(report, false);
  EXPECT_NE(to_text(report, false).find("by which products reach each"), std::string::npos) << to_text(report, false);
}

TEST(OwnGemm, EveryPipelineRunsCleanOnRaggedTiles) {
  for (const PipelineKind pipeline : pipelines_for(gpu(90))) {
    SCOPED_TRACE(name(pipeline));
    expect_clean(90, {.m = 136, .n = 72, .k = 104}, {.pipeline = pipeline});
  }
}

TEST(OwnGemm, AmpereRunsCleanWithTransposedOperands) {
  expect_clean(80, {.m = 72, .n = 136, .k = 200, .type = Type::f16, .a_order = Order::col, .b_order = Order::row},
               {.pipeline = PipelineKind::mma});
}

TEST(OwnGemm, HopperRunsCleanInAClusterWhoseRingWrapsAround) {
  expect_clean(90, {.m = 264, .n = 72, .k = 200, .type = Type::f16, .a_order = Order::col, .b_order = Order::row},
               {.pipeline = PipelineKind::wgmma, .block = Shape{128, 128, 64}, .stages = 3, .cluster = Cluster{2, 1}});
}

}  // namespace
}  // namespace lw::gemm
