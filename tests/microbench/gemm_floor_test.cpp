#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <lanewise/microbench/gemm/floor.hpp>
#include <lanewise/microbench/gemm/result.hpp>
#include <lanewise/validators/result/recording.hpp>

namespace lw::microbench {
namespace {

runtime::Device h100_sxm() {
  return {.name = "NVIDIA H100 80GB HBM3",
          .arch = {90},
          .sm_count = 132,
          .memory_clock_mhz = 2619,
          .memory_bus_bits = 5120};
}

double floor_microseconds(const gemm::Problem& problem, const runtime::Device& device = h100_sxm()) {
  return floor_seconds(device, problem).value_or(0) * 1e6;
}

TEST(GemmFloor, IsALaunchAndTheLongerOfMovingAndMultiplying) {
  EXPECT_NEAR(floor_microseconds({4096, 4096, 4096}), 2.5 + 161.7, 0.1);
  EXPECT_NEAR(floor_microseconds({1, 8192, 8192}), 2.5 + 41.9, 0.1);
  runtime::Device wider = h100_sxm();
  wider.memory_bus_bits *= 2;
  EXPECT_NEAR(floor_microseconds({1, 8192, 8192}, wider), 2.5 + 41.9 / 2, 0.1);
}

TEST(GemmFloor, CountsEachTensorThatIsMovedOnce) {
  EXPECT_NEAR(floor_microseconds({.m = 1, .n = 8192, .k = 8192, .batches = 2}), 2.5 + 2 * 41.9, 0.2);
  EXPECT_NEAR(floor_microseconds({.m = 1, .n = 8192, .k = 8192, .batches = 2, .stride_b = 0}), 2.5 + 41.9, 0.2);
  EXPECT_NEAR(floor_microseconds({.m = 8192, .n = 8192, .k = 8, .beta = 1, .fusion = {.residual = true}}),
              2.5 + 3 * 41.9, 0.3);
}

TEST(GemmFloor, IsAbsentWhereItsRateIsNotKnown) {
  EXPECT_FALSE(floor_seconds(h100_sxm(), {64, 64, 64, Type::tf32}));
  runtime::Device other = h100_sxm();
  other.name = "NVIDIA H100 NVL";
  EXPECT_FALSE(floor_seconds(other, {64, 64, 64}));
  EXPECT_FALSE(floor_seconds(runtime::with_identity(other, h100_sxm().name + ",90"), {64, 64, 64}));
}

TEST(GemmFloor, IsUnderEveryRecordedTime) {
  const GemmReport recorded = read_gemm_report(validators::own_result("gemm"));
  ASSERT_FALSE(recorded.results.empty());
  for (const GemmResult& one : recorded.results)
    EXPECT_LT(floor_microseconds({one.m, one.n, one.k, one.type()}), one.burst.seconds.value_or(0) * 1e6)
        << one.problem;
}

}  // namespace
}  // namespace lw::microbench
