// The tcgen05 GEMM has met no GPU: dispatch waits for its self-test, which must catch what is wrong with it.
#include <gtest/gtest.h>

#include <csignal>
#include <random>

#include <lanewise/gemm/dispatch/self_test.hpp>
#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/gemm/dispatch/tuned.hpp>
#include <lanewise/support/cache.hpp>
#include <lanewise/support/parallel.hpp>
#include <lanewise/support/text.hpp>
#include <lanewise/validators/gemm/atoms.hpp>
#include <lanewise/validators/gemm/self_test.hpp>
#include <lanewise/validators/gemm/verifier.hpp>
#include <lanewise/validators/harness/emulated_gpu.hpp>

#include "helpers/sampling.hpp"
#include "validators/model_executor.hpp"

namespace lw::validators {
namespace {

constexpr gemm::PipelineKind tensor_pipeline = gemm::PipelineKind::tcgen05;

TEST(Tcgen05Gemm, DispatchTakesItOnlyOnAGpuWhereItHasPassed) {
  runtime::Device device = gemm::imagined_device({100}, 148);
  device.name = device.uuid = std::to_string(std::random_device()());
  runtime::Device twin = device;
  twin.uuid += " too";
  const gemm::Problem large{4096, 4096, 4096};
  const gemm::Problem tuned{512, 512, 512, Type::e4m3};
  gemm::save_tuning(device, tuned, {.winner = "--pipeline tcgen05 --block 128x48x128"});
  EXPECT_EQ(gemm::choose(device, large).pipeline, gemm::PipelineKind::mma);
  gemm::record_tcgen05_self_test(gemm::identity_of(device), "It is wrong.");
  EXPECT_EQ(gemm::choose(device, large).pipeline, gemm::PipelineKind::mma);

  gemm::record_tcgen05_self_test(gemm::identity_of(device), "");
  EXPECT_EQ(gemm::choose(device, large), gemm::choose(twin, large, {.pipeline = tensor_pipeline}));
  EXPECT_EQ(gemm::choose(device, tuned).tile.block.n == 48, support::cache_folder().has_value());
  for (const gemm::Problem& problem : {large, tuned})
    EXPECT_EQ(gemm::choose(twin, problem).pipeline, gemm::PipelineKind::mma);
  const gemm::Problem invariant{.m = 512, .n = 512, .k = 512, .invariant = true};
  for (const gemm::Problem& problem :
       {invariant, {512, 512, 512, Type::tf32}, {.m = 512, .n = 512, .k = 512, .type = Type::f32, .f32tc = true}}) {
    EXPECT_EQ(gemm::choose(device, problem), gemm::choose(twin, problem));
    EXPECT_THROW(gemm::choose(device, problem, {.pipeline = tensor_pipeline}), BadInput);
  }
}

TEST(Tcgen05Gemm, ASelfTestThatFailsOrDiesStopsItsKernels) {
  const EmulatedGpu gpu({100}, 6);
  const runtime::Device device = runtime::open_device();
  const gemm::Config config = tcgen05_self_test_cases(device).front().config;
  const auto failure_after = [&](const std::function<std::string(const runtime::Device&)>& test) {
    self_test_tcgen05(0, test);
    EXPECT_EQ(gemm::choose(device, {512, 512, 512}).pipeline, gemm::PipelineKind::mma);
    return AtomChecks(device, {}).failure(config);
  };
  EXPECT_TRUE(failure_after([](const auto&) { return "D is wrong."; }).ends_with("not run. D is wrong."));
  EXPECT_TRUE(
      failure_after([](const auto&) -> std::string { throw runtime::DeviceError("A trap."); }).ends_with("A trap."));
  EXPECT_TRUE(support::contains(failure_after([](const auto&) { return std::to_string(std::raise(SIGKILL)); }),
                                "faulted or hung"));
}

/// Every SM gives one wrong last bit from a pair's multiply.
class FaultyPairs : public ModelExecutor {
 public:
  FaultyPairs() : ModelExecutor({100}, standard_models({100})) {}

  Outputs run(const Harness& harness, std::span<const Word> trials) override {
    Outputs outputs = ModelExecutor::run(harness, trials);
    if (harness.setup().form.shape.m == 2 * gemm::tensor_rows) outputs.words[0] ^= 1;
    return outputs;
  }
};

TEST(Tcgen05Gemm, AFaultyAtomStopsOnlyTheKernelsBuiltFromIt) {
  const std::vector<GemmCase> cases = tcgen05_self_test_cases(gemm::imagined_device({100}, 2));
  const std::vector configs{cases[0].config, cases[1].config};
  FaultyPairs gpu;
  const AtomChecks atoms(gpu, standard_models({100}), std::to_string(std::random_device()()), configs);
  EXPECT_EQ(atoms.failure(configs[0]), "");
  EXPECT_TRUE(support::contains(atoms.failure(configs[1]), "m256n64k16.f32.bf16.bf16 failed validation"));
}

/// What the verifier, or the emulator under it, says of a pair's kernel with one change to its headers.
std::string verdict_with(const std::string& before, const std::string& after) {
  const EmulatedGpu gpu({100}, 2);
  const runtime::Device device = runtime::open_device();
  const gemm::Problem problem{136, 40, 72};
  const gemm::Config config = gemm::choose(
      device, problem,
      gemm::parse_choice("--pipeline tcgen05 --block 128x16x64 --cluster 2x1 --stages 2 --partition persistent"));
  runtime::Source source = gemm::kernel_source(config, device.arch);
  const runtime::detail::Includes includes(source);
  for (runtime::Header header : includes.headers()) {
    const std::size_t at = header.text.find(before);
    if (!support::contains(header.name, "gemm/tcgen05") || at == std::string::npos) continue;
    header.text.replace(at, before.size(), after);
    source.headers.push_back(header);
  }
  EXPECT_EQ(source.headers.size(), 1U) << before;
  const runtime::Kernel kernel = runtime::Module(device, runtime::compile(source)).kernel(gemm::kernel_symbol(config));
  const auto run = [&](const gemm::Arguments& given, runtime::StreamHandle) {
    kernel.launch({.grid = {2}, .block = {threads(config)}, .shared_bytes = shared_bytes(config), .cluster = {2}},
                  make_params(config, matrix_of(problem, Operand::a, given.a), matrix_of(problem, Operand::b, given.b),
                              matrix_of(problem, Operand::d, given.d)));
  };
  try {
    return GemmVerifier(device).verify(problem, std::vector{GemmCandidate{run}}).front().failure;
  } catch (const std::runtime_error& fault) {
    return fault.what();
  }
}

TEST(Tcgen05Gemm, FaultsThatArePlantedInItsKernelAreCaught) {
  struct Change {
    const char* before;
    const char* after;
    const char* verdict;
  };
  std::vector<Change> changes{{"work.origin.col += rank() * loaded_cols;", "", "elements are wrong"},
                              {"drained(tile()).wait(parity() ^ 1);", "", "The emulator found a fault"},
                              {"summed(tile()).wait(parity());", "", "The emulator found a fault"},
                              {"!first || k > 0", "k > 0", "elements are wrong"},
                              {"rank() == 0 ? group : 1", "1", "The emulator found a fault"},
                              {"if (work.k_end - k <= depth) tiles.commit();", "", "The emulator found a fault"},
                              {"tiles.free(warp == issuing_warp);", "tiles.free(false);", "The emulator found a fault"},
                              {"* strip_rows;", "* 0;", "elements are wrong"}};
  if (!testing::takes_all()) changes.resize(2);
  for (const auto& [before, after, verdict] : changes) {
    const std::string said = verdict_with(before, after);
    EXPECT_TRUE(support::contains(said, verdict)) << before << '\n' << said;
  }
  if (testing::takes_all()) {
    EXPECT_EQ(verdict_with("issuing_warp = 1", "issuing_warp = 2"), "");
  }
}

TEST(Tcgen05Gemm, ItsKernelsAssembleWithNoSpill) {
  std::vector<runtime::Source> sources;
  for (const int sm : {100, 103}) {
    const runtime::Device device = gemm::imagined_device({sm}, 148);
    std::vector<gemm::Config> configs;
    for (const gemm::Problem& problem : {gemm::Problem{4096, 4096, 4096},
                                         {4096, 4096, 4096, Type::f16, Order::col, Order::row},
                                         {.m = 4096, .n = 4097, .k = 4096, .type = Type::e4m3, .scaled = true},
                                         {.m = 256, .n = 256, .k = 4096, .out = Type::f32}}) {
      for (const gemm::Selection& one : gemm::rank_kernels(device, problem, {.pipeline = tensor_pipeline}))
        configs.push_back(one.config);
    }
    for (const GemmCase& one : tcgen05_self_test_cases(device)) configs.push_back(one.config);
    if (!testing::takes_all()) configs = {configs.at(sm - 100)};
    for (const gemm::Config& config : configs) sources.push_back(gemm::kernel_source(config, {sm}));
  }
  for (const runtime::Binary& binary : runtime::compile_all(sources)) {
    EXPECT_EQ(binary.kernels.size(), 2U);
    for (const runtime::KernelResources& kernel : binary.kernels) EXPECT_EQ(kernel.spill_bytes(), 0) << kernel.name;
  }
  std::printf("Assembled %zu kernels.\n", sources.size());
}

}  // namespace
}  // namespace lw::validators
