#include <gtest/gtest.h>

#include <cmath>

#include <lanewise/runtime/buffer.hpp>
#include <lanewise/validators/gemm.hpp>

#include "support/gpu.hpp"

namespace lw::validators {
namespace {

TEST(GemmErrorBound, IsWellBelowWhatSixteenProductsAdd) {
  constexpr double typical_slice = 4;
  for (const int k : {16, 4096, 65536}) {
    const GemmErrorBound bound = gemm_error_bound({.k = k});
    EXPECT_LT(bound.relative * std::sqrt(k) + bound.absolute, 0.6 * typical_slice);
  }
}

TEST(GemmVerifier, KernelsCompile) { EXPECT_EQ(runtime::compile(gemm_verifier_source({80})).kernels.size(), 4); }

class GemmOnGpu : public testing::GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped() && device.arch.sm < 80) GTEST_SKIP() << "the GEMM needs sm_80";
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

TEST_F(GemmOnGpu, VerifierCatchesEachKindOfFault) {
  const gemm::Problem problem{.m = 64, .n = 64, .k = 256};
  const gemm::Plan right(device, problem);
  const gemm::Plan short_of_a_slice(device, {.m = 64, .n = 64, .k = 240, .lda = 256, .ldb = 256});
  const gemm::Plan short_of_a_row(device, {.m = 63, .n = 64, .k = 256});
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
}

}  // namespace
}  // namespace lw::validators
