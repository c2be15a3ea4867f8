// A GEMM's result describes a plan, which needs an emulated GPU.
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <lanewise/microbench/gemm/job.hpp>
#include <lanewise/microbench/gemm/result.hpp>

#include "emulated_gpu.hpp"

namespace lw::microbench {
namespace {

TEST(GemmResult, DescribesItsPlanAndReadsBackWithTheSameDetails) {
  const testing::EmulatedGpu gpu(80, 2);
  const gemm::Problem problem{.m = 64, .n = 64, .k = 64, .out = Type::f32, .batches = 3};
  const gemm::Plan plan(gpu.device, problem);
  const GemmResult result = planned_result({.problem = problem, .suite = "tiny"}, plan);
  EXPECT_EQ(result.details, " -> f32, 3 batches");
  EXPECT_EQ(result.kernel, plan.name());
  EXPECT_EQ(result.suite, "tiny");
  EXPECT_FALSE(result.step || result.verified);
  EXPECT_EQ(read_gemm_report(to_result(GemmReport{.results = {result}})).results.at(0).details, result.details);
}

}  // namespace
}  // namespace lw::microbench
