// The fitter, on timings made by the model itself for a GPU whose coefficients are known.
#include <gtest/gtest.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include <lanewise/gemm/dispatch/cost.hpp>
#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/microbench/gemm/fit.hpp>
#include <lanewise/microbench/gemm/suites.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/support/process.hpp>

namespace lw::microbench {
namespace {

FitTimings modelled_timings(const gemm::Coefficients& truth, int shapes, Type type = Type::bf16,
                            const char* layout = "tn") {
  FitTimings timings{.machine = {.gpu = "A GPU", .arch = "sm_90", .sms = 132}, .l2_bytes = 50 << 20};
  const runtime::Device device = timed_device(timings);
  for (const gemm::Problem& problem : fit_problems(type, layout, shapes, 1)) {
    ShapeTimings& timed = timings.shapes.emplace_back(ShapeTimings{problem});
    const std::vector<gemm::Selection> ranked = gemm::rank_kernels(device, problem);
    for (std::size_t i = 0; i < std::min<std::size_t>(ranked.size(), 24); i += 3) {
      const gemm::Config& config = ranked[i].config;
      const gemm::Schedule schedule = schedule_of(config, problem, gemm::expected_resident(device, config));
      timed.timings.push_back(
          {static_cast<int>(timings.kernels.size()),
           static_cast<int>(expected_nanoseconds(device, config, problem, schedule, store_traits(config), truth))});
      timings.kernels.push_back(gemm::flags_of(gemm::choice_of(config)));
    }
  }
  return timings;
}

TEST(Fit, FindsTheChoicesOfAGpuThatTransposesSlowly) {
  gemm::Coefficients truth;
  truth.transposed_store *= 6;
  constexpr int shapes = 56;
  const FitResult fit = fit_model(modelled_timings(truth, shapes));
  // The coefficient is a factor on several others, so the timings fix its products with them, and not itself.
  const auto slow_store = [](const gemm::Coefficients& model) { return model.transposed_store * model.last_element; };
  EXPECT_NEAR(slow_store(fit.coefficients) / slow_store(truth), 1, 0.1);
  double built_in_regret = 0;  // Each shape's first kernel is the built-in model's choice.
  for (const auto& [problem, times] : fit.timings.shapes) {
    const int best = std::ranges::min(times, {}, &KernelTiming::nanoseconds).nanoseconds;
    built_in_regret += (1.0 * times.front().nanoseconds / best - 1) / shapes;
  }
  EXPECT_GT(built_in_regret, 0.01);
  EXPECT_LT(std::max(fit.fitted.mean, fit.held_out.mean), built_in_regret / 4);
}

TEST(Fit, ReadsItsTimingsBackAndRefusesDamagedOnes) {
  const support::ScratchFolder folder;
  const std::filesystem::path path = folder.path() / "fit.json";
  FitTimings timings = modelled_timings({}, 13, Type::bf16, "nt");
  ASSERT_GT(timings.shapes.back().problem.batches, 1);
  FitTimings more = modelled_timings({}, 1, Type::s8);
  timings.append(more);
  EXPECT_EQ(timings.kernels.at(timings.shapes.back().timings.back().kernel), more.kernels.back());
  more.machine.gpu = "Another";
  EXPECT_THROW(timings.append(more), BadInput);
  support::Json result = to_result(FitResult{timings});
  output::save_result(path, result);
  EXPECT_EQ(timings_json(read_fit_timings(path)), timings_json(timings));
  EXPECT_THROW(fit_model(timings), BadInput) << "too few shapes";
  result["shapes"][0]["timings"][0][0] = timings.kernels.size();
  output::save_result(path, result);
  EXPECT_THROW(read_fit_timings(path), BadInput);
}

TEST(Fit, DrawsNoWeightThatASuiteReportsOn) {
  std::set<std::pair<int, int>> drawn;
  for (const Type type : fit_types) {
    for (const gemm::Problem& problem : fit_problems(type, "tn", 2000, 1)) drawn.emplace(problem.n, problem.k);
  }
  for (const char* layout : {"tt", "nt"}) {
    for (const gemm::Problem& problem : fit_problems(Type::bf16, layout, 2000, 1)) drawn.emplace(problem.n, problem.k);
  }
  for (const char* suite : {"layers", "odd", "random", "large", "types", "gradients", "batched"}) {
    for (const Shape shape : gemm_suite(suite)) EXPECT_FALSE(drawn.contains({shape.n, shape.k})) << suite;
  }
}

}  // namespace
}  // namespace lw::microbench
