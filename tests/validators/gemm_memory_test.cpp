#include <gtest/gtest.h>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/validators/gemm/tensors.hpp>
#include <lanewise/validators/gemm/verifier.hpp>

#include "helpers/gpu.hpp"

namespace lw::validators {
namespace {

template <class Action>
std::string why_unavailable(Action action) {
  try {
    action();
  } catch (const Unavailable& reason) {
    return reason.what();
  }
  return "it ran";
}

TEST(GemmMemory, AProblemThatCannotFitGetsOneSentence) {
  const runtime::Device device{.name = "Small GPU", .memory_bytes = std::size_t{8} << 30};
  const auto why = [&](int size) {
    return why_unavailable([&] { require_room(device, {.m = size, .n = size, .k = size}); });
  };
  EXPECT_EQ(why(16384), "it ran");
  EXPECT_EQ(why(32768),
            "Verifying 32768x32768x32768 bf16 tn takes 14.0 GiB of GPU memory and the Small GPU has 8.0, so try a "
            "smaller problem.");
  EXPECT_TRUE(why(1 << 24).starts_with("Verifying"));
}

using GemmMemoryOnGpu = testing::GpuTest;

TEST_F(GemmMemoryOnGpu, AFailedAllocationIsOneSentenceAndTheGpuStillWorks) {
  const GemmVerifier verifier(device);
  const std::string why =
      why_unavailable([&] { static_cast<void>(verifier.verify({.m = 1 << 20, .n = 1 << 20, .k = 64}, {}, 1)); });
  EXPECT_TRUE(why.starts_with("There is not enough GPU memory")) << why;
  const gemm::Problem small{.m = 128, .n = 128, .k = 64};
  const std::vector candidates{candidate_of(gemm::Plan(device, small))};
  EXPECT_EQ(verifier.verify(small, candidates, 1).front().failure, "");
}

}  // namespace
}  // namespace lw::validators
