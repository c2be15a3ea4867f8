// The suite's own soundness on a real GPU.
#include <gtest/gtest.h>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/validators/suite/suite.hpp>

#include "helpers/gpu.hpp"
#include "validators/faults.hpp"

namespace lw::validators {
namespace {

using namespace lw::testing;

class SuiteOnGpu : public GpuTest {};

/// A GPU whose m16n8k16 wrapper was described as bf16 where f16 was meant.
class MisdescribedWrapper : public ModelExecutor {
 public:
  explicit MisdescribedWrapper(Executor& gpu) : ModelExecutor(gpu.arch(), {}), gpu_(&gpu) {}

  Outputs run(const Harness& /*harness*/, std::span<const Word> trials) override {
    return gpu_->run(MultiplyHarness(standard_models(arch())(parse_form("m16n8k16.bf16")), {}), trials);
  }

 private:
  Executor* gpu_;
};

/// A kernel that is not lanewise's, behind the harness of one that is.
class ForeignKernel : public Harness {
 public:
  explicit ForeignKernel(const std::string& body)
      : Harness({.kernel = {"harness/trial.cuh", "[](const CheckLaunch& launch) { " + body + " }"},
                 .input_words = 4,
                 .output_words = 4}) {}
  void generate(InputClass /*inputs*/, support::Random& /*random*/, std::span<Word> /*trial*/) const override {}
  void expect(std::span<const Word> /*trial*/, std::span<Word> /*out*/) const override {}
};

std::string failure_kind(Executor& gpu, const Models& models) {
  return check_form(gpu, models(parse_form("m16n8k16.f16")), {}).check.failure.value_or(Failure{}).kind;
}

TEST_F(SuiteOnGpu, CatchesSwappedRegistersAndASwappedType) {
  const auto gpu = gpu_executor();
  if (gpu->arch().sm < 80) GTEST_SKIP() << "m16n8k16 needs sm_80";
  EXPECT_EQ(failure_kind(*gpu, standard_models(gpu->arch())), "");
  EXPECT_EQ(failure_kind(*gpu, mutated(swap_bits(Operand::a, &Layout::reg, 0, 1), gpu->arch())), "layout");
  MisdescribedWrapper misdescribed(*gpu);
  EXPECT_EQ(failure_kind(misdescribed, standard_models(gpu->arch())), "dtype");
}

TEST_F(SuiteOnGpu, GivesUpOnAKernelThatRunsTooLong) {
  const auto gpu = gpu_executor(0, std::chrono::milliseconds(100));
  const ForeignKernel slow("for (const long long start = clock64(); clock64() - start < 2e9;) *launch.sms = 0;");
  EXPECT_THROW(gpu->run(slow, std::vector<Word>(4)), KernelFault);
  EXPECT_THROW(gpu->run(slow, std::vector<Word>(4)), Abandoned);
}

}  // namespace
}  // namespace lw::validators
