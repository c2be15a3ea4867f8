// A GEMM's result names a plan, and so its writer can be held to its readers only on an emulated GPU.
#include <gtest/gtest.h>

#include <lanewise/microbench/gemm/job.hpp>
#include <lanewise/microbench/gemm/result.hpp>
#include <lanewise/validators/result/recording.hpp>

#include "emulated_gpu.hpp"
#include "helpers/fields.hpp"

namespace lw::microbench {
namespace {

/// Every optional part is present.
support::Json full_result() {
  const testing::EmulatedGpu gpu(80, 2);
  const gemm::Problem problem{64, 64, 64};
  const GemmTime time{.seconds = 1e-6, .clock_mhz = 1700, .watts = 600};
  const GemmResult result{
      .problem = problem,
      .plan = gemm::Plan(gpu.device, problem),
      .tensor_instruction = "HMMA",
      .ours = {time, time},
      .rival = {.heuristics = 2, .rejected = 1, .best = {time, time}, .first = time, .padded = time},
      .overlapped = time,
      .origin = {.suite = "tiny", .target = {0.77, 0.66}}};
  GemmResult step = result;
  step.origin.step = "a trick";
  step.verdict = {"it is wrong"};
  return to_result({.machine = validators::own_result("gemm").at("machine"),
                    .cublas_version = "1.2.3",
                    .notes = {"A note."},
                    .results = {result, step}});
}

TEST(GemmResult, HasTheRecordingsFieldsAndShowsThemAll) {
  const support::Json result = full_result();
  const std::set<std::string> fields = testing::fields_of(result);
  for (const std::string& field : testing::fields_of(validators::own_result("gemm")))
    EXPECT_TRUE(fields.contains(field)) << field;
  const std::string text = gemm_text(result, false);
  for (const char* part : {"its first", "it padded", "overlapped", "sustained", "1700", "HMMA", "0.77", "0.66",
                           "a trick", "it is wrong", "ran warm", "1 of cuBLASLt's", "1.2.3", "A note."}) {
    EXPECT_NE(text.find(part), std::string::npos) << part << " is not in\n" << text;
  }
}

}  // namespace
}  // namespace lw::microbench
