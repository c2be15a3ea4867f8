#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <random>
#include <set>
#include <thread>

#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/buffer.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/support/parallel.hpp>
#include <lanewise/validators/gemm/atoms.hpp>
#include <lanewise/validators/gemm/cases.hpp>
#include <lanewise/validators/gemm/fuzz.hpp>
#include <lanewise/validators/gemm/fuzz_result.hpp>
#include <lanewise/validators/gemm/verifier.hpp>
#include "validators/model_executor.hpp"

#include "helpers/gpu.hpp"
#include "helpers/sampling.hpp"

namespace lw::validators {
namespace {

TEST(GemmErrorBound, IsWellBelowWhatSixteenProductsAdd) {
  const auto share_of_a_slice = [](Type type, int k) {
    const double product = type == Type::s8 ? 1024 : 1;
    const GemmErrorBound bound = gemm_error_bound({.k = k, .type = type});
    return (bound.relative * std::sqrt(k) + bound.absolute / product) / std::sqrt(16);
  };
  for (const Type type : gemm::input_types) {
    for (const int k : {16, 5000}) EXPECT_LT(share_of_a_slice(type, k), 0.25) << name(type);
  }
  EXPECT_LT(share_of_a_slice(Type::bf16, 65536), 0.6);
}

TEST(GemmCases, SpanEveryFeatureOnAtMost250Kernels) {
  const runtime::Device hopper{
      .arch = {90}, .compile_target = {90}, .sm_count = 132, .shared_bytes_per_block = 227 << 10};
  const std::vector<GemmCase> cases = gemm_cases(hopper, 2000, 1);
  std::set<std::string> kernels;
  std::set<std::pair<gemm::PipelineKind, gemm::PartitionKind>> pairs;
  std::string all;
  for (const GemmCase& one : cases) {
    EXPECT_NO_THROW(gemm::validate(one.problem));
    kernels.insert(gemm::kernel_name(one.config, one.problem.fusion));
    pairs.emplace(one.config.pipeline, one.config.partition);
    all += " " + gemm::describe(one.problem) + " " + gemm::kernel_name(one.config);
  }
  EXPECT_EQ(cases.size(), 2000);
  EXPECT_LE(kernels.size(), 250);
  EXPECT_EQ(pairs.size(), 5 * 6 - 2);  // Ping-pong needs several tiles a block.
  for (const char* feature : {" 0x",
                              "x0x",
                              "x0 ",
                              "e5m2 nt",
                              "f64 tt",
                              "-> s32",
                              "0 batches",
                              "stride_a 0",
                              "ldc",
                              "alignment 1",
                              "scaled",
                              "gelu_tanh",
                              "silu",
                              "residual",
                              "of 3 inputs",
                              "A = SquareFirst of 4",
                              "B = sum of 3",
                              "tma_exchanged",
                              "direct_exchanged",
                              "exchanged_stream_k",
                              "exchanged_split_k",
                              "_c1x1x3",
                              "_c2x1x2",
                              "x120x",
                              "f32tc",
                              "sparse",
                              "block scales",
                              "row scales",
                              "gated",
                              "B in e",
                              "invariant"}) {
    EXPECT_NE(all.find(feature), std::string::npos) << feature;
  }
  const auto some_wgmma_case = [&](auto holds) {
    return std::ranges::any_of(
        cases, [&](const GemmCase& one) { return uses_wgmma(one.config.pipeline) && holds(one.config, one.problem); });
  };
  EXPECT_TRUE(some_wgmma_case([](const gemm::Config& config, const gemm::Problem& problem) {
    return config.epilogue == gemm::EpilogueKind::tma && problem.batches > 1 && problem.m % 16 != 0;
  }));
  EXPECT_TRUE(some_wgmma_case([](const gemm::Config& config, const gemm::Problem& problem) {
    return config.b_order == Order::row && config.tile.block.n % 64 != 0 && problem.batches > 1 && problem.k % 16 != 0;
  }));
  EXPECT_GT(1LL * cases.back().problem.m * cases.back().problem.n, 1LL << 31);
}

TEST(GemmFuzz, GoesOnAfterAFaultACrashAndAHang) {
  const auto prepare = [](const detail::Reporter& report) {
    std::vector<FuzzCase> cases;
    for (int i = 0; i < 8; ++i) cases.push_back({.index = i, .problem = "a problem", .kernel = std::to_string(i / 2)});
    report.listed({.gpu = "none"}, cases);
    report.compiled(1);
  };
  const auto run = [](const std::vector<int>& pending, const detail::Reporter& report) {
    for (const int index : pending) {
      report.started(index);
      if (index == 0) return report.faulted("an illegal address");
      if (index == 3) std::_Exit(1);
      if (index == 4) std::this_thread::sleep_for(std::chrono::hours(1));
      report.ended({.worst_error = index / 10.0});
    }
  };
  const FuzzResult campaign =
      detail::run_campaign({.count = 8, .gpu = 2, .time_limit = std::chrono::seconds(2)}, prepare, run);
  const support::Json result = to_result(campaign);
  std::string initials;
  for (const support::Json& entry : result.at("cases")) initials += entry.at("status").get<std::string>().front();
  EXPECT_EQ(initials, "fspffspp");
  const std::string text = gemm_fuzz_text(campaign, false);
  for (const char* part : {"FAILED a problem\n  on 0\n  It faulted or hung: an illegal address",
                           "3 passed, 3 failed and 2 skipped, on 4 kernels. The worst error was 0.70"}) {
    EXPECT_NE(text.find(part), std::string::npos) << text;
  }
  EXPECT_EQ(result.at("cases").at(4).at("command"), "lanewise gemm --fuzz 8 --seed 1 --only 4 --gpu 2");
}

TEST(GemmFuzz, KeepsWhatItFoundWhenTheGpuDoesNotComeBack) {
  const auto prepare = [](const detail::Reporter& report) {
    report.listed({}, {{.kernel = "a"}, {.index = 1, .kernel = "b"}});
  };
  const auto run = [](const std::vector<int>& pending, const detail::Reporter& report) {
    if (pending.front() != 0) throw Unavailable("There is no GPU.");
    report.started(0);
    report.ended({Status::failed, "D is wrong."});
    std::_Exit(1);
  };
  const FuzzResult result = detail::run_campaign({.count = 2}, prepare, run);
  EXPECT_TRUE(result.cases.at(0).outcome.value().reason.starts_with("D is wrong. It ended, but then"));
  EXPECT_EQ(result.cases.at(1).outcome.value().reason, "There is no GPU.");
  EXPECT_EQ(result.count(Status::skipped), 1);
}

/// The host's check is bypassed, so the kernel's own rules and the compiler decide.
bool compiles(const gemm::Config& config) {
  try {
    runtime::compile(gemm::kernel_source(config, config.arch));
    return true;
  } catch (const runtime::CompileError&) {
    return false;
  }
}

TEST(GemmRules, SayLegalExactlyWhenTheKernelCompiles) {
  const int count = testing::takes_all() ? 20 : 10;
  for (const Arch arch : {Arch{80}, Arch{90}}) {
    const std::vector<gemm::Config> configs = gemm_configs(arch, count, 3);
    support::parallel_for(configs.size(), [&](std::size_t i) {
      EXPECT_EQ(compiles(configs[i]), is_legal(configs[i])) << gemm::kernel_name(configs[i]);
    });
  }
}

TEST(GemmAtoms, AFaultyAtomStopsOnlyTheKernelsBuiltFromIt) {
  const auto config_for = [](Type type) {
    return gemm::complete({80}, {.type = type}, {.pipeline = gemm::PipelineKind::mma, .block = Shape{64, 64, 64}});
  };
  const std::vector configs{config_for(Type::bf16), config_for(Type::s8)};
  const std::string identity = std::to_string(std::random_device()());
  ModelExecutor ampere({80}, standard_models({80}));
  // Hopper's rounding is not Ampere's, while their integers agree. A failure is found again each time.
  for (int run = 0; run < 2; ++run) {
    const AtomChecks atoms(ampere, standard_models({90}), identity, configs);
    EXPECT_NE(atoms.failure(configs[0]).find("bf16.bf16.f32 failed validation"), std::string::npos);
    EXPECT_EQ(atoms.failure(configs[1]), "");
  }
  if (!support::cache_folder()) return;
  EXPECT_EQ(AtomChecks(ampere, standard_models({80}), identity, configs).failure(configs[0]), "");
  EXPECT_EQ(AtomChecks(ampere, standard_models({90}), identity, configs).failure(configs[0]), "") << "a pass is cached";
}

TEST(GemmAtoms, AnAtomThatFaultsTheGpuIsNamed) {
  struct FaultsOnLoads : ModelExecutor {
    using ModelExecutor::ModelExecutor;
    Outputs run(const Harness& harness, std::span<const Word> trials) override {
      if (harness.setup().form.family == Family::ldmatrix) throw KernelFault("It read past its memory.");
      return ModelExecutor::run(harness, trials);
    }
  } gpu({80}, standard_models({80}));
  const std::vector configs{gemm::complete({80}, {}, {.block = Shape{64, 64, 64}})};
  try {
    const AtomChecks atoms(gpu, standard_models({80}), std::to_string(std::random_device()()), configs);
    ADD_FAILURE() << "The fault was left for a later call to meet.";
  } catch (const std::runtime_error& error) {
    for (const char* part : {"the atom ldmatrix", "It read past its memory."})
      EXPECT_NE(std::string(error.what()).find(part), std::string::npos) << error.what();
  }
}

TEST(GemmVerifier, KernelsCompile) { EXPECT_EQ(runtime::compile(gemm_verifier_source({80})).kernels.size(), 5); }

class GemmOnGpu : public testing::GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped() && device.arch.sm < 80) GTEST_SKIP() << "bf16 needs sm_80";
  }

  [[nodiscard]] std::string failure(const gemm::Problem& problem, const GemmCandidate& candidate) const {
    return GemmVerifier(device).verify(problem, std::vector{candidate}).front().failure;
  }
};

TEST_F(GemmOnGpu, HandlesGapsOddPointersAndEmptyProblems) {
  for (const gemm::PipelineKind pipeline : gemm::pipelines_for(device)) {
    for (const gemm::Problem& problem :
         {gemm::Problem{.m = 72, .n = 136, .k = 200, .lda = 208, .ldb = 256, .ldd = 144},
          gemm::Problem{.m = 70, .n = 130, .k = 197, .lda = 200, .ldb = 199, .ldd = 136},
          gemm::Problem{.m = 64, .n = 64, .k = 64, .alignment = 2}, gemm::Problem{.m = 5, .n = 7, .k = 0, .ldd = 9},
          gemm::Problem{.m = 0, .n = 7, .k = 3}}) {
      const gemm::Plan plan(device, problem, {.pipeline = pipeline});
      EXPECT_EQ(failure(problem, candidate_of(plan)), "") << plan.name() << " at m = " << problem.m;
    }
  }
}

TEST_F(GemmOnGpu, TilesAreLegalExactlyWhenTheyCompileAndLaunch) {
  const std::vector<gemm::Config> configs = gemm_configs(device.arch, 300, 1);
  support::parallel_for(configs.size(), [&](std::size_t i) {
    EXPECT_EQ(compiles(configs[i]), is_legal(configs[i])) << gemm::kernel_name(configs[i]);
  });
  const GemmVerifier verifier(device);
  int legal = 0;
  for (const gemm::Config& config : configs) {
    if (!is_legal(config)) continue;
    ++legal;
    const gemm::Problem problem{300, 272, 400, config.type, config.a_order, config.b_order};
    const gemm::Plan plan(gemm::Kernel(device, config), problem);
    EXPECT_EQ(verifier.verify(problem, std::vector{candidate_of(plan)}).front().failure, "") << plan.name();
  }
  RecordProperty("legal", legal);
  EXPECT_GT(legal, 75);
  EXPECT_LT(legal, 225);
}

TEST_F(GemmOnGpu, OnePlanRunsInGraphsFromSeveralThreads) {
  const gemm::Problem problem{.m = 99, .n = 77, .k = 999, .beta = 1};
  const gemm::Plan plan(device, problem, {.splits = 3});
  const auto through_a_graph = [&](const gemm::Arguments& arguments, runtime::StreamHandle) {
    const runtime::Stream stream;
    runtime::Graph(stream, [&] { plan.run(arguments, stream); }).launch(stream);
    stream.wait();
  };
  EXPECT_EQ(failure(problem, {through_a_graph, plan.workspace_bytes(), true}), "");
  support::parallel_for(8, [&](std::size_t) { EXPECT_EQ(failure(problem, candidate_of(plan)), ""); }, 8);
}

TEST_F(GemmOnGpu, APlanRunsOnAThreadThatHasNotUsedCuda) {
  const gemm::Problem problem{.m = 256, .n = 256, .k = 256};
  const gemm::Plan plan(device, problem);
  const auto elsewhere = [&](const gemm::Arguments& arguments, runtime::StreamHandle stream) {
    std::thread([&] { EXPECT_NO_THROW(plan.run(arguments, stream)); }).join();
  };
  EXPECT_EQ(failure(problem, {elsewhere, plan.workspace_bytes()}), "");
}

/// Each run adds to the D of the run before, in one workspace, so one that started too soon would lose a term.
TEST_F(GemmOnGpu, OverlappedRunsSeeEachOthersResults) {
  constexpr int runs = 8;
  for (const char* flags : {"", "--splits 3", "--partition stream_k", "--pipeline mma --partition stream_k"}) {
    for (const int k : {2048, 2047}) {
      const gemm::Problem whole{.m = 264, .n = 200, .k = k, .out = Type::f32, .alpha = runs};
      const gemm::Plan first(device, {.m = 264, .n = 200, .k = k, .out = Type::f32}, gemm::parse_choice(flags));
      const gemm::Plan next(device, {.m = 264, .n = 200, .k = k, .out = Type::f32, .beta = 1},
                            gemm::parse_choice(flags));
      const auto chain = [&](gemm::Arguments arguments, runtime::StreamHandle) {
        arguments.c = arguments.d;
        arguments.overlap = true;
        const runtime::Stream stream;
        const auto enqueue = [&] {
          for (int i = 0; i < runs; ++i) (i == 0 ? first : next).run(arguments, stream);
        };
        runtime::Graph(stream, enqueue).launch(stream);
        stream.wait();
      };
      EXPECT_EQ(failure(whole, {chain, std::max(first.workspace_bytes(), next.workspace_bytes()), true}), "")
          << next.name();
    }
  }
}

TEST_F(GemmOnGpu, CMayBeD) {
  const gemm::Problem problem{.m = 130, .n = 264, .k = 200, .beta = 2};
  const auto bytes = gemm::bytes_of(gemm::matrix_of(problem, Operand::d));
  for (const gemm::Choice& choice : {gemm::Choice{}, gemm::Choice{.splits = 2}}) {
    const gemm::Plan plan(device, problem, choice);
    const auto in_place = [&](gemm::Arguments arguments, runtime::StreamHandle stream) {
      runtime::copy_bytes_async(arguments.d, arguments.c, bytes, stream);
      arguments.c = arguments.d;
      plan.run(arguments, stream);
    };
    EXPECT_EQ(failure(problem, {in_place, plan.workspace_bytes()}), "");
    EXPECT_NE(plan.why_unsupported({}).value_or("").find("null"), std::string::npos);
  }
}

TEST_F(GemmOnGpu, VerifierCatchesEachKindOfFault) {
  const gemm::Problem problem{.m = 64, .n = 64, .k = 256};
  const gemm::Choice whole{.partition = gemm::PartitionKind::grouped};
  const gemm::Plan right(device, problem, whole);
  const gemm::Plan short_of_a_slice(device, {.m = 64, .n = 64, .k = 240, .lda = 256, .ldb = 256}, whole);
  const gemm::Plan short_of_a_row(device, {.m = 63, .n = 64, .k = 256}, whole);
  const auto then_clear = [&](auto where) {
    return GemmCandidate{[&, where](const gemm::Arguments& arguments, runtime::StreamHandle stream) {
      right.run(arguments, stream);
      runtime::fill_bytes(where(arguments), 0, 2, stream);
    }};
  };
  const auto before_d = then_clear([](const gemm::Arguments& x) { return static_cast<char*>(x.d) - 2; });
  const auto after_workspace = then_clear([](const gemm::Arguments& x) { return x.workspace; });

  EXPECT_EQ(failure(problem, candidate_of(right)), "");
  EXPECT_NE(failure(problem, candidate_of(short_of_a_slice)).find("wrong"), std::string::npos);
  EXPECT_NE(failure(problem, candidate_of(short_of_a_row)).find("64 of 4096"), std::string::npos);
  EXPECT_NE(failure(problem, before_d).find("outside D"), std::string::npos);
  EXPECT_NE(failure(problem, after_workspace).find("outside its workspace"), std::string::npos);

  const gemm::Problem deep{.m = 64, .n = 64, .k = 4096, .out = Type::f32};
  const gemm::Plan halves(device, deep, {.splits = 2});
  const gemm::Plan thirds(device, deep, {.splits = 3});
  int calls = 0;
  const auto alternate = [&](const gemm::Arguments& x, runtime::StreamHandle stream) {
    (++calls % 2 == 0 ? halves : thirds).run(x, stream);
  };
  EXPECT_NE(
      failure(deep, {alternate, halves.workspace_bytes() + thirds.workspace_bytes(), true}).find("different bits"),
      std::string::npos);
}

}  // namespace
}  // namespace lw::validators
