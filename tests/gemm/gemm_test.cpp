#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>
#include <sstream>

#include <lanewise/gemm/config/rules.cuh>
#include <lanewise/gemm/config/tile_order.cuh>
#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/ptx_atoms/catalogue.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/ptx_atoms/parse.cuh>
#include <lanewise/runtime/compiler/disassembly.hpp>

namespace lw::gemm {
namespace {

runtime::Device gpu(int sm, int shared_kib) {
  return {.arch = {sm}, .compile_target = {sm}, .sm_count = 132, .shared_bytes_per_block = shared_kib * 1024};
}

runtime::Device hopper() { return gpu(90, 227); }
const Problem large{4096, 4096, 4096};

/// The spellings of the forms that the PTX's instructions are.
std::set<std::string> forms_in(const std::string& ptx) {
  std::set<std::string> forms;
  std::istringstream words(ptx);
  for (std::string word; words >> word;) {
    if (word.find('.') == std::string::npos || word.size() > Text::capacity) continue;
    const ParsedForm parsed = try_parse(word.data(), static_cast<int>(word.size()));
    if (parsed.broken == Rule::none) forms.insert(spelling(parsed.form));
  }
  return forms;
}

void expect_clean_code(const runtime::Device& device, const Problem& problem, const Choice& choice,
                       std::string_view opcode) {
  const Config config = choose(device, problem, choice);
  SCOPED_TRACE(kernel_name(config));
  runtime::Source source = kernel_source(config, device.compile_target);
  source.keep_ptx = true;
  const runtime::Binary binary = runtime::compile(source);
  const std::vector<std::string> atoms = atom_spellings(config);
  EXPECT_EQ(forms_in(binary.ptx), std::set(atoms.begin(), atoms.end()));
  ASSERT_NE(binary.resources(kernel_symbol(config)), nullptr);
  EXPECT_EQ(binary.resources(kernel_symbol(config))->stack_bytes, 0);
  EXPECT_EQ(binary.resources(kernel_symbol(config))->spill_bytes(), 0);
  for (const Form& form : atoms_of(config)) EXPECT_EQ(std::ranges::count(catalogue(), form), 1) << spelling(form);
  if (!runtime::can_disassemble()) GTEST_SKIP() << "there is no nvdisasm or cuobjdump";
  EXPECT_GT(
      std::ranges::count(runtime::disassemble(binary).at(kernel_symbol(config)), opcode, &runtime::Instruction::opcode),
      0);
}

TEST(Kernels, WgmmaUsesHgmmaWithoutSpills) {
  expect_clean_code(hopper(), large, {}, "HGMMA");
  expect_clean_code(hopper(), {64, 64, 64}, {.pipeline = PipelineKind::pingpong, .store = EpilogueKind::direct},
                    "HGMMA");
  expect_clean_code(hopper(), {999, 1001, 77, Type::f16, Order::col, Order::row}, {}, "HGMMA");
}

TEST(Kernels, MmaUsesHmmaWithoutSpills) {
  expect_clean_code(hopper(), large, {.pipeline = PipelineKind::mma}, "HMMA");
  expect_clean_code(gpu(86, 99), {4096, 4096, 4096, Type::f16, Order::col, Order::row}, {}, "HMMA");
}

TEST(Kernels, EachTypeUsesItsOwnInstruction) {
  for (const auto& [type, opcode] :
       {std::pair{Type::e4m3, "QGMMA"}, {Type::s8, "IGMMA"}, {Type::f64, "DMMA"}, {Type::f32, "FFMA"}}) {
    expect_clean_code(hopper(), {4096, 4096, 4096, type}, {}, opcode);
  }
  expect_clean_code(gpu(80, 163), {4096, 4096, 4096, Type::f64}, {}, "DMMA");
}

TEST(Kernels, TouchGlobalMemoryOnlyAfterWaitingForEarlierKernels) {
  if (!runtime::can_disassemble()) GTEST_SKIP() << "there is no nvdisasm or cuobjdump";
  const Problem fused{.m = 512, .n = 512, .k = 512, .scaled = true, .fusion = {.bias = true}};
  const Config split = choose(hopper(), fused, {.pipeline = PipelineKind::mma, .splits = 2});
  const auto touches = [](const runtime::Instruction& one) {
    return one.opcode().starts_with("LDG") || one.opcode() == "STG";
  };
  // ptxas takes ld.global.nc for a read of something constant, so it might move one up.
  for (const runtime::Source& source : {repack_source({90}), kernel_source(split, {90}, fused.fusion)}) {
    for (const auto& [name, code] : runtime::disassemble(runtime::compile(source))) {
      EXPECT_LT(std::ranges::find(code, "ACQBULK", &runtime::Instruction::opcode), std::ranges::find_if(code, touches))
          << name;
    }
  }
}

TEST(Kernels, AnIllegalConfigGivesOneErrorWithItsRuleAndNumbers) {
  Config odd_band = choose(hopper(), large, {.cluster = Cluster{2, 1}});
  odd_band.tile.band = 3;
  Config no_warp = choose(hopper(), large, {.pipeline = PipelineKind::mma, .splits = 2});
  no_warp.tile.warp = {};
  const Config crowded =
      complete({90}, {.type = Type::f32},
               {.pipeline = PipelineKind::simt, .block = Shape{128, 128, 8}, .thread = Shape{2, 2, 4}});
  for (const Config& config : {odd_band, no_warp, crowded}) {
    try {
      runtime::compile(kernel_source(config, {90}));
      ADD_FAILURE() << kernel_name(config);
    } catch (const runtime::CompileError& error) {
      const Violation broken = first_violation(config);
      for (const std::string& part :
           {std::string(broken.sentence), "<" + std::to_string(broken.numbers[0]), std::string("1 error detected")}) {
        EXPECT_NE(error.log().find(part), std::string::npos) << error.log();
      }
    }
  }
}

TEST(Dispatch, FindsAKernelThatFitsForAnyProblem) {
  std::mt19937 random(1);
  const auto extent = [&] { return static_cast<int>(random() % (2U << random() % 14)); };
  const auto order = [&] { return random() % 2 == 0 ? Order::row : Order::col; };
  for (const runtime::Device& device : {hopper(), gpu(80, 163), gpu(89, 99), gpu(130, 48)}) {
    for (int i = 0; i < 60; ++i) {
      const Config config = choose(device, {extent(), extent(), extent(), Type::bf16, order(), order()});
      EXPECT_EQ(first_violation(config).rule, TileRule::none);
      EXPECT_LE(shared_bytes(config), device.shared_bytes_per_block);
      EXPECT_EQ(uses_wgmma(config.pipeline), device.arch.sm == 90);
    }
  }
}

TEST(Dispatch, KeepsLargeClustersOffSmallGpus) {
  runtime::Device slice = hopper();
  slice.sm_count = 16;
  for (const Selection& one : rank_kernels(slice, {1000, 1000, 1000})) EXPECT_LE(one.config.tile.cluster.size(), 2);
}

TEST(Dispatch, TransposesOnlyLargeF32Operands) {
  EXPECT_EQ(choose(hopper(), {4096, 4096, 4096, Type::f32}).a_order, Order::col);
  EXPECT_EQ(choose(hopper(), {64, 4096, 4096, Type::f32}).a_order, Order::row);
}

TEST(Dispatch, StoresByTmaOnlyWhereDIsAligned) {
  EXPECT_EQ(choose(hopper(), large).epilogue, EpilogueKind::tma);
  EXPECT_EQ(choose(hopper(), {4096, 4097, 4096}).epilogue, EpilogueKind::staged);
  EXPECT_EQ(choose(hopper(), {.m = 64, .n = 64, .k = 64, .alignment = 2}).epilogue, EpilogueKind::staged);
}

TEST(Dispatch, RefusesWhatCannotRun) {
  EXPECT_THROW(choose(gpu(75, 64), large), Unavailable);
  EXPECT_THROW(choose(gpu(80, 163), large, {.pipeline = PipelineKind::wgmma}), Unavailable);
  EXPECT_THROW(choose(hopper(), {-1, 8, 8}), BadInput);
  EXPECT_THROW(choose(hopper(), {.m = 8, .n = 8, .k = 8, .lda = 7}), BadInput);
  for (const Choice& choice :
       {Choice{.block = Shape{}}, Choice{.block = Shape{100, 256, 64}}, Choice{.block = Shape{256, 256, 64}},
        Choice{.block = Shape{128, 256, 64}, .stages = 5}, Choice{.warp = Shape{}}, Choice{.cluster = Cluster{0, 0}},
        Choice{.band = 0}, Choice{.pipeline = PipelineKind::mma, .cluster = Cluster{2, 1}}}) {
    EXPECT_THROW(choose(hopper(), large, choice), BadInput);
  }
}

TEST(TileOrder, CoversEveryTileOnce) {
  for (const Cluster cluster : {Cluster{1, 1}, Cluster{2, 1}, Cluster{2, 2}}) {
    for (const int m : {1, 128, 1000, 2200}) {
      const int n = 1300;
      const TileOrder order({.block = {128, 256, 64}, .cluster = cluster, .band = 4}, m, n);
      std::multiset<std::pair<int, int>> seen;
      for (int i = 0; i < order.count() * cluster.size(); ++i) {
        const Coord at = order.work(i / cluster.size(), i % cluster.size(), 1).origin;
        seen.emplace(at.row, at.col);
      }
      for (int row = 0; row < m; row += 128) {
        for (int col = 0; col < n; col += 256) EXPECT_EQ(seen.count({row, col}), 1);
      }
    }
  }
}

TEST(TileOrder, ReciprocalsGiveWhatDivisionGives) {
  for (const auto& [rows, cols] : {std::pair{1, 1}, {1, 32767}, {32767, 1}, {13, 7}, {181, 181}, {5, 6500}}) {
    const Tile tile{.block = {1, 1, 1}, .band = 4};
    const TileOrder order(tile, rows, cols);
    const Bands bands = order.bands();
    ASSERT_TRUE(order.has(bands));
    EXPECT_FALSE(TileOrder(tile, rows + 1, cols).has(bands) || TileOrder(tile, rows, cols, 2).has(bands));
    for (int i = 0; i < order.count(); ++i)
      ASSERT_EQ(order.quick_work(i, 0, 1, bands).origin, order.work(i, 0, 1).origin) << i;
  }
}

TEST(TileOrder, FollowsTheBandsOfALaunchWithAsManyRows) {
  const Tile compiled{.block = {1, 1, 1}, .band = 16};
  const Tile wanted{.block = {1, 1, 1}, .band = 3};
  for (const auto& [rows, cols, batches] : {std::tuple{13, 7, 1}, {13, 7, 3}, {200, 200, 1}}) {
    const TileOrder order(compiled, rows, cols, batches);
    const TileOrder launched(wanted, rows, cols, batches);
    const Bands of_other_rows = TileOrder(wanted, rows + 1, cols, batches).bands();
    EXPECT_NE(order.work(5, 0, 1).origin, launched.work(5, 0, 1).origin);
    for (int i = 0; i < order.count(); ++i) {
      ASSERT_EQ(order.work(i, 0, 1, launched.bands()).origin, launched.work(i, 0, 1).origin) << i;
      ASSERT_EQ(order.work(i, 0, 1, of_other_rows).origin, order.work(i, 0, 1).origin) << i;
    }
  }
}

TEST(KernelSource, IsTheSameForEveryBand) {
  const runtime::Device device = imagined_device({90}, 132);
  const Config low =
      choose(device, {4096, 4096, 4096}, {.block = Shape{128, 256, 64}, .cluster = Cluster{}, .band = 3});
  Config tall = low;
  tall.tile.band = 16;
  EXPECT_EQ(kernel_source(low, {90}).text, kernel_source(tall, {90}).text);
  EXPECT_NE(kernel_name(low), kernel_name(tall));
}

TEST(Problem, LayoutLettersSayWhatIsContiguous) {
  Problem problem{2, 3, 5};
  set_layout(problem, "tn");
  EXPECT_EQ(matrix_of(problem, Operand::a).line_elements, 5);
  EXPECT_EQ(matrix_of(problem, Operand::b).line_elements, 5);
  set_layout(problem, "nt");
  EXPECT_EQ(matrix_of(problem, Operand::a).line_elements, 2);
  EXPECT_EQ(matrix_of(problem, Operand::b).line_elements, 3);
  EXPECT_EQ(layout_name(problem.a_order, problem.b_order), "nt");
}

}  // namespace
}  // namespace lw::gemm
