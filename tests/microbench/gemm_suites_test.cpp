#include <gtest/gtest.h>
#include <algorithm>

#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/microbench/gemm/pad_copy.hpp>
#include <lanewise/microbench/gemm/suites.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::microbench {
namespace {

bool has_target(const SuiteCase& one) { return one.target.mean || one.target.least; }

TEST(GemmSuites, EveryCaseGetsAKernelOnHopper) {
  const runtime::Device hopper = gemm::imagined_device({90}, 132);
  for (const char* name : {"all", "layers", "odd", "gradients", "batched", "tokens", "techniques"}) {
    for (const SuiteCase& one : gemm_suite_cases(name)) {
      EXPECT_TRUE(
          is_legal(gemm::rank_kernels(hopper, one.problem, one.choice.value_or(gemm::Choice{})).front().config));
    }
  }
  EXPECT_THROW(gemm_suite_cases("huge"), BadInput);
}

TEST(GemmSuites, AnotherTypeKeepsItsTypeAndHasNoTargets) {
  EXPECT_TRUE(std::ranges::all_of(gemm_suite_cases("all"), has_target));
  const std::vector<SuiteCase> cases = gemm_suite_cases("all", {.type = Type::s8});
  EXPECT_EQ(cases.size(), gemm_suite("all").size());
  for (const SuiteCase& one : cases) {
    EXPECT_EQ(one.problem.type, Type::s8);
    EXPECT_FALSE(has_target(one));
  }
}

TEST(GemmSuites, LayersHaveTwoHalvesWithTargetsOfTheirOwn) {
  const std::vector<SuiteCase> cases = gemm_suite_cases("layers");
  ASSERT_EQ(cases.size(), 36);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const bool few = i < cases.size() / 2;
    EXPECT_TRUE(few ? cases[i].problem.m <= 80 : cases[i].problem.m >= 100) << i;
    EXPECT_EQ(cases[i].group, few ? "M up to 80" : "M from 100");
    EXPECT_EQ(cases[i].target.mean, few ? 1.15 : 1.02);
  }
  for (const Shape shape : {Shape{777, 6144, 4096}, Shape{777, 4608, 3584}})
    EXPECT_EQ(std::ranges::count(gemm_suite("layers"), shape), 1);
}

TEST(GemmSuites, ShapesOfModelsAreAlignedBurstsOutsideAll) {
  const std::vector<SuiteCase> all = gemm_suite_cases("all");
  for (const std::string name : {"layers", "odd", "gradients", "batched", "tokens"}) {
    EXPECT_EQ(std::ranges::count(gemm_suite_names(), name), 1);
    EXPECT_EQ(std::ranges::count(all, name, &SuiteCase::suite), 0);
    EXPECT_EQ(gemm_suite(name).size(), gemm_suite_cases(name).size());
    for (const SuiteCase& one : gemm_suite_cases(name))
      EXPECT_TRUE(has_aligned_lines(one.problem) && !one.sustained) << describe(one.problem);
  }
}

TEST(GemmSuites, SeveralRunInOrderAndEachOnce) {
  const std::vector<std::string> names{"odd", "large", "all", "odd"};
  const std::vector<SuiteCase> cases = gemm_cases({}, names, {});
  EXPECT_EQ(cases.size(), gemm_suite_cases("odd").size() + gemm_suite_cases("all").size());
  EXPECT_EQ(cases.front().suite, "odd");
}

TEST(GemmSuites, RandomShapesFollowTheSeedAndStayInRange) {
  const std::vector<SuiteCase> cases = gemm_suite_cases("random", {}, 2);
  ASSERT_EQ(cases.size(), 40);
  EXPECT_EQ(describe(cases.back().problem), describe(gemm_suite_cases("random", {}, 2).back().problem));
  EXPECT_NE(describe(cases.back().problem), describe(gemm_suite_cases("random", {}, 3).back().problem));
  for (const SuiteCase& one : cases) {
    for (const int side : {one.problem.m, one.problem.n, one.problem.k}) {
      EXPECT_TRUE(side >= 64 && side <= 16384 && side % 8 == 0) << side;
    }
  }
}

}  // namespace
}  // namespace lw::microbench
