#include <gtest/gtest.h>
#include <algorithm>

#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/microbench/gemm/suites.hpp>
#include <lanewise/ptx_atoms/errors.hpp>

namespace lw::microbench {
namespace {

bool has_target(const SuiteCase& one) { return one.target.mean || one.target.least; }

TEST(GemmSuites, EveryCaseGetsAKernelOnHopper) {
  const runtime::Device hopper = gemm::imagined_device({90}, 132);
  for (const char* name : {"all", "techniques"}) {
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
