// What is decided on the host: schedules, choices, advice, the tuning store and the C interface.
#include <gtest/gtest.h>

#include <lanewise/gemm/c_api.h>
#include <cmath>
#include <cstdlib>
#include <random>

#include <lanewise/gemm/config/tile_order.cuh>
#include <lanewise/gemm/dispatch/cost.hpp>
#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/gemm/dispatch/schedule.hpp>
#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/gemm/dispatch/tuned.hpp>
#include <lanewise/inspect/tiles.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/process.hpp>

namespace lw::gemm {
namespace {

runtime::Device named_hopper() {
  return {.name = "A GPU", .arch = {90}, .compile_target = {90}, .sm_count = 132, .shared_bytes_per_block = 227 * 1024};
}

TEST(EvenSplit, OwnersAndBeginningsAgree) {
  for (int total = 1; total < 40; ++total) {
    for (int parts = 1; parts <= total; ++parts) {
      const EvenSplit split(total, parts);
      EXPECT_EQ(split.begin(parts), total);
      for (int part = 0; part < parts; ++part) {
        EXPECT_EQ(split.owner(split.begin(part)), part);
        EXPECT_EQ(split.owner(split.begin(part + 1) - 1), part);
      }
    }
  }
}

TEST(Schedule, NoPartIsEmptyAndEverySlotHasRoom) {
  std::mt19937 random(1);
  const auto extent = [&] { return 1 + static_cast<int>(random() % (2U << random() % 12)); };
  for (int i = 0; i < 300; ++i) {
    const Problem problem{extent(), extent(), extent()};
    const int steps = ceil_div(problem.k, 64);
    const std::size_t slot_bytes = sizeof(float) * 64 * 64;
    const auto schedule = [&](PartitionKind partition) {
      return schedule_of(
          complete({90}, problem,
                   {.pipeline = PipelineKind::wgmma, .block = Shape{64, 64, 64}, .partition = partition}),
          problem, 132);
    };
    const Schedule split = schedule(PartitionKind::split_k);
    EXPECT_LE(split.parts, steps);
    EXPECT_EQ(split.partial_bytes, slot_bytes * split.tiles * split.parts);
    const Schedule streamed = schedule(PartitionKind::stream_k);
    const int rest = streamed.tiles - streamed.whole_tiles;
    if (rest == 0) continue;
    EXPECT_LE(streamed.parts, std::min(rest * steps, streamed.clusters));
    EXPECT_GE(streamed.parts, rest) << "or a share would send two parts";
    const EvenSplit parts(rest * steps, streamed.parts);
    for (int part = 0; part < streamed.parts; ++part) {
      const bool sends = parts.begin(part + 1) % steps != 0;
      EXPECT_GE(streamed.partial_bytes, sends ? (slot_bytes + 4 * relay_flag_bytes) * (part + 1) : 0);
    }
  }
}

TEST(Schedule, RepacksOnlyWhatTheKernelCannotRead) {
  const auto repacking = [](const Problem& problem, Operand operand) {
    return repacking_of(choose(named_hopper(), problem), problem, operand);
  };
  EXPECT_FALSE(repacking({.m = 64, .n = 64, .k = 61, .lda = 64}, Operand::a));
  EXPECT_TRUE(repacking({.m = 64, .n = 64, .k = 61, .lda = 64}, Operand::b));
  EXPECT_TRUE(repacking({64, 64, 64, Type::s8, Order::col}, Operand::a).value().transposes);
  EXPECT_FALSE(repacking({64, 64, 64, Type::f64, Order::col}, Operand::a));
  // A stage that runs past k, as only tcgen05's do, would read the next batch.
  const Problem ragged{.m = 64, .n = 64, .k = 72, .a_order = Order::col, .batches = 2};
  EXPECT_FALSE(repacking(ragged, Operand::a));
  const Config whole_stages = complete({100}, ragged, parse_choice("--pipeline tcgen05 --block 128x64x64"));
  EXPECT_EQ(repacking_of(whole_stages, ragged, Operand::a).value().to.lines, 128);
}

TEST(Dispatch, FillsTheGpuOnSmallSkinnyAndDeepShapes) {
  for (const Problem& problem : {Problem{640, 640, 640}, Problem{8, 7168, 5120}, Problem{192, 320, 40000}}) {
    const Selection chosen = select(named_hopper(), problem);
    const int clusters =
        schedule_of(chosen.config, problem, 132 / chosen.config.tile.cluster.size(), chosen.splits).clusters;
    EXPECT_GE(clusters * chosen.config.tile.cluster.size(), 96) << describe(problem);
    EXPECT_NE(chosen.config.partition, PartitionKind::split_k_atomic);
  }
}

TEST(Dispatch, SplitsKInClustersOnlyWhereTheyAllFitAtOnce) {
  int splitting = 0;
  for (const Problem& problem : {Problem{50, 4096, 14336}, Problem{256, 512, 8192}, Problem{100, 1000, 5000}}) {
    for (const Selection& one : rank_kernels(named_hopper(), problem)) {
      if (one.config.tile.cluster.k == 1) continue;
      ++splitting;
      EXPECT_LE(tile_order(one.config, problem).count(), expected_resident(named_hopper(), one.config));
    }
  }
  EXPECT_GT(splitting, 0);
  EXPECT_THROW(select(named_hopper(), {64, 64, 64}, parse_choice("--block 64x64x64 --cluster 1x1x2")), BadInput);
}

TEST(Dispatch, HasAKernelOfEachKindForAnyShapeAndGpuThatTakesIt) {
  std::mt19937 engine(1);
  for (const int sm : {89, 90, 120}) {
    const runtime::Device device = imagined_device({sm}, 100);
    for (Problem problem : {Problem{.type = Type::f32, .f32tc = true}, Problem{.type = Type::e4m3, .sparse = true},
                            Problem{.type = Type::e5m2, .b_type = Type::e4m3, .scaling = Scaling::block},
                            Problem{.fusion = {.gated = true}, .invariant = true}}) {
      if (problem.sparse && sm != 90) {
        EXPECT_THROW(select(device, problem), Unavailable);
        continue;
      }
      for (int trial = 0; trial < 6; ++trial) {
        for (int* side : {&problem.m, &problem.n, &problem.k})
          *side = 2 + 2 * static_cast<int>(engine() % (2U << engine() % 13));
        const Config config = choose(device, problem);
        EXPECT_EQ(why_unsupported(config, problem.fusion, problem), std::nullopt) << describe(problem);
        EXPECT_FALSE(problem.invariant && cuts_k(config));
        EXPECT_EQ(config.scaling == Scaling::split, problem.f32tc && problem.k >= 256);
      }
    }
  }
}

TEST(Dispatch, OverridesNoSettingForSparseWeights) {
  for (const char* flags : {"--operands given", "--pipeline mma"})
    EXPECT_THROW(select(named_hopper(), {.m = 40, .n = 48, .k = 264, .sparse = true}, parse_choice(flags)), BadInput);
}

TEST(Dispatch, AKernelSaysWhyItRefusesAProblem) {
  const Config config = choose(named_hopper(), {4096, 4096, 4096});
  const auto reason = [&](const Problem& problem) { return why_unsupported(config, {}, problem).value_or(""); };
  EXPECT_EQ(reason({8, 16, 3}), "");
  EXPECT_NE(reason({8, 17, 3}).find("16-byte"), std::string::npos);
  EXPECT_NE(reason({8, 16, 3, Type::f16}).find("f16"), std::string::npos);
  EXPECT_NE(reason({.m = 8, .n = 16, .k = 3, .beta = 1}).find("beta"), std::string::npos);
  EXPECT_NE(reason({.m = 8, .n = 16, .k = 3, .fusion = {.bias = true}}).find("fusion"), std::string::npos);
}

TEST(Problem, RefusesWhatHasNoMeaning) {
  for (const Problem& problem :
       {Problem{.type = Type::u8}, Problem{.out = Type::s32}, Problem{.m = 4, .n = 4, .batches = 2, .stride_d = 8},
        Problem{.batches = -1}, Problem{.fusion = {.bias = true, .epilogue = "Mine"}},
        Problem{.type = Type::f32, .fusion = {.a_count = 2}}, Problem{.fusion = {.b_count = 5}},
        Problem{.b_type = Type::f16}, Problem{.scaling = Scaling::block}, Problem{.scaling = Scaling::split},
        Problem{.f32tc = true}, Problem{.type = Type::f32, .f32tc = true, .invariant = true},
        Problem{.batches = 2, .sparse = true}, Problem{.n = 3, .k = 1, .fusion = {.gated = true}},
        Problem{.k = 1, .beta = 1, .fusion = {.gated = true}}}) {
    EXPECT_THROW(validate(problem), BadInput) << describe(problem);
  }
}

TEST(Choice, FlagsGiveTheSameKernelBack) {
  for (const Type type : input_types) {
    const Problem problem{300, 500, 9000, type};
    for (const Selection& one : rank_kernels(named_hopper(), problem)) {
      const Selection again =
          select(named_hopper(), problem, parse_choice(flags_of(choice_of(one.config, one.splits))));
      EXPECT_EQ(again.config, one.config);
      EXPECT_EQ(again.splits, one.splits);
    }
  }
  EXPECT_THROW(parse_choice("--colour red"), BadInput);
}

TEST(Advice, AnyIllegalTileGetsSuggestionsThatAreLegal) {
  std::mt19937 random(2);
  const auto side = [&] { return static_cast<int>(random() % 2 == 0 ? 1U << random() % 11 : random() % 300); };
  for (int i = 0; i < 40; ++i) {
    const Problem problem{.type = input_types[i % std::size(input_types)]};
    Choice choice{.block = Shape{side(), side(), side()}};
    if (i % 3 == 0) (i % 2 == 0 ? choice.warp : choice.thread) = Shape{side(), side(), side()};
    if (is_legal(inspect::any_config({90}, problem, choice))) continue;
    const std::vector<Choice> nearest = inspect::nearest_legal({90}, problem, choice);
    EXPECT_FALSE(nearest.empty()) << flags_of(choice);
    for (const Choice& near : nearest) EXPECT_TRUE(is_legal(inspect::any_config({90}, problem, near)));
  }
}

class Tuned : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* folder = std::getenv(variable)) before_ = folder;
    setenv(variable, cache_.path().c_str(), 1);
  }
  void TearDown() override { before_ ? setenv(variable, before_->c_str(), 1) : unsetenv(variable); }

 private:
  static constexpr const char* variable = "LANEWISE_CACHE_DIR";
  support::ScratchFolder cache_;
  std::optional<std::string> before_;
};

TEST_F(Tuned, DispatchUsesAWinnerOnlyOnItsGpuAndProblem) {
  const Problem problem{4096, 4096, 4096};
  const Config untuned = choose(named_hopper(), problem);
  save_tuning(named_hopper(), problem, {.winner = "--pipeline mma --block 64x64x64"});
  EXPECT_EQ(choose(named_hopper(), problem).pipeline, PipelineKind::mma);
  EXPECT_EQ(choose(named_hopper(), problem, {.band = 16}), untuned);
  EXPECT_EQ(choose(named_hopper(), {4096, 4096, 4096, Type::f16}).pipeline, PipelineKind::wgmma);
  runtime::Device other = named_hopper();
  other.name = "Another GPU";
  EXPECT_EQ(choose(other, problem), untuned);

  save_tuning(named_hopper(), problem, {.winner = "--block 100x100x100"});
  EXPECT_EQ(choose(named_hopper(), problem), untuned);
  for (const char* text : {"{", "[]", R"({"format": "lanewise-tuning", "version": 2, "winner": "--pipeline mma"})"}) {
    support::write_file_atomically(tuning_path(named_hopper(), problem).value(), text);
    EXPECT_EQ(choose(named_hopper(), problem), untuned);
  }
}

TEST_F(Tuned, AStoredCostModelServesItsKindOfGpuAlone) {
  const Problem problem{256, 512, 8192};
  runtime::Device fitted = named_hopper();
  fitted.name = "A fitted GPU";
  save_coefficients(fitted, {.inbox_part = 1e6});
  EXPECT_EQ(choose(fitted, problem).tile.cluster.k, 1);
  EXPECT_GT(choose(named_hopper(), problem).tile.cluster.k, 1);

  fitted.name = "A GPU whose file is damaged";
  support::write_file_atomically(save_coefficients(fitted, {.inbox_part = 1e6}).value(), "{");
  EXPECT_EQ(choose(fitted, problem), choose(named_hopper(), problem));
}

TEST_F(Tuned, FilesKeepTheNamesThatEarlierReleasesGaveThem) {
  const Problem problem{.m = 64,
                        .n = 32,
                        .k = 16,
                        .type = Type::e4m3,
                        .lda = 48,
                        .alignment = 4,
                        .alpha = 3,
                        .beta = 2,
                        .scaled = true,
                        .batches = 5,
                        .stride_b = 0,
                        .fusion = {.bias = true, .activation = Activation::gelu, .residual = true}};
  EXPECT_EQ(tuning_path(named_hopper(), problem).value().filename(), "64x32x16-b177f0c2967a.json");
}

TEST(Problems, NeedFiniteScalars) {
  EXPECT_THROW(validate({.alpha = HUGE_VAL}), BadInput);
  EXPECT_THROW(validate({.beta = 1e39}), BadInput);
  EXPECT_NO_THROW(validate({.type = Type::f64, .beta = 1e39}));
  EXPECT_THROW(validate({.beta = std::nan("")}), BadInput);
}

TEST(Occupancy, FollowsEachArchitecturesLimitOnBlocks) {
  const auto by_threads = [](int sm) {
    return occupancy_of({.tile = {.block = {16, 16, 32}, .warp = {16, 16, 32}}, .arch = {sm}}).by_threads;
  };
  EXPECT_EQ(by_threads(80), 32);
  EXPECT_EQ(by_threads(86), 16);
  EXPECT_EQ(by_threads(89), 24);
}

TEST(CInterface, ReturnsAStatusAndASentenceForBadInput) {
  lw_gemm_problem problem;
  EXPECT_EQ(lw_gemm_problem_init(&problem, sizeof problem - 1), LW_BAD_INPUT);
  ASSERT_EQ(lw_gemm_problem_init(&problem, sizeof problem), LW_OK);
  problem.dtype = "f12";
  lw_gemm_plan* plan = nullptr;
  EXPECT_EQ(lw_gemm_plan_create(&plan, 0, &problem, nullptr), LW_BAD_INPUT);
  EXPECT_NE(std::string(lw_last_error()).find("'f12' is not one of bf16"), std::string::npos);
  EXPECT_EQ(lw_gemm_run(plan, nullptr, nullptr), LW_BAD_INPUT);
  lw_gemm_plan_destroy(plan);
}

TEST(CInterface, SizesCompressedWeights) {
  lw_gemm_problem problem;
  ASSERT_EQ(lw_gemm_problem_init(&problem, sizeof problem), LW_OK);
  problem.n = problem.k = 4096;
  std::size_t bytes = 0;
  EXPECT_EQ(lw_gemm_compressed_bytes(&problem, &bytes), LW_BAD_INPUT);
  problem.sparse = 1;
  ASSERT_EQ(lw_gemm_compressed_bytes(&problem, &bytes), LW_OK);
  EXPECT_NEAR(static_cast<double>(bytes) / (2 << 24), 9.0 / 16, 0.005);
}

TEST(CInterface, TakesTheStructsOfOlderAndNewerVersions) {
  // A plan is refused for the first thing that is wrong, so the sentence shows which fields were read.
  const auto refusal = [](const lw_gemm_problem& problem) {
    lw_gemm_plan* plan = nullptr;
    EXPECT_EQ(lw_gemm_plan_create(&plan, 0, &problem, "--no-such-flag"), LW_BAD_INPUT);
    return std::string(lw_last_error());
  };
  struct {
    lw_gemm_problem problem{.activation = "swish", .a_count = 99};
    std::int64_t later_field = 7;
  } grown;
  ASSERT_EQ(lw_gemm_problem_init(&grown.problem, offsetof(lw_gemm_problem, activation)), LW_OK);
  EXPECT_EQ(grown.problem.a_count, 99);
  EXPECT_NE(refusal(grown.problem).find("no-such-flag"), std::string::npos);

  ASSERT_EQ(lw_gemm_problem_init(&grown.problem, sizeof grown), LW_OK);
  EXPECT_EQ(grown.later_field, 0);
  EXPECT_NE(refusal(grown.problem).find("no-such-flag"), std::string::npos);
  grown.later_field = 1;
  EXPECT_NE(refusal(grown.problem).find("too old"), std::string::npos);
  grown.problem.size = sizeof(void*);
  EXPECT_NE(refusal(grown.problem).find("sizeof"), std::string::npos);
}

}  // namespace
}  // namespace lw::gemm
