#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include <lanewise/microbench/gemm/result.hpp>
#include <lanewise/validators/result/recording.hpp>

namespace lw::microbench {
namespace {

bool shows(const GemmReport& report, const char* words) { return gemm_text(report).find(words) != std::string::npos; }

TEST(GemmText, GivesTheMeanRatioAndOnlyColumnsThatWereMeasured) {
  const GemmReport report{.results = {{.m = 1, .verified = true, .burst = {.tflops = 12.34, .ratio = 0.5}},
                                      {.m = 4, .verified = true, .burst = {.tflops = 56.78, .ratio = 8}}}};
  EXPECT_TRUE(shows(report, "56.8"));
  EXPECT_TRUE(shows(report, "2 ratios: 2.000"));
  EXPECT_FALSE(shows(report, "sustained"));
}

TEST(GemmText, SaysWhichSuiteMissedItsTarget) {
  std::vector<GemmResult> results{{.suite = "fused", .burst = {.ratio = 0.996}}, {.suite = "another"}};
  EXPECT_TRUE(shows({.suites = {summarize_suite("fused", {.least = 1}, results)}}, "0.996    1.00  no"));
  results.back().suite = "fused";
  EXPECT_FALSE(summarize_suite("fused", {.least = 0.5}, results).met.has_value());
}

TEST(GemmText, ExplainsAFailure) {
  const GemmReport report{.results = {{.m = 1, .n = 2, .k = 3, .kernel = "x", .failure = "Wrong."}}};
  EXPECT_TRUE(shows(report, "FAILED"));
  EXPECT_TRUE(shows(report, "1x2x3, x: Wrong."));
}

TEST(GemmText, ShowsEveryOptionalPart) {
  const GemmReport report{.cublas_version = "1.2.3",
                          .notes = {"A note."},
                          .results = {{.step = "a trick",
                                       .burst = {.clock_mhz = 1700},
                                       .overlapped_tflops = 1,
                                       .cold_l2 = false,
                                       .cublas_first_tflops = 1,
                                       .cublas_padded_tflops = 1,
                                       .cublas_rejected = 1,
                                       .sustained = SustainedRates{.rates = {.tflops = 1}},
                                       .sass = "HMMA"}},
                          .suites = {{.target = {0.77, 0.66}}}};
  for (const char* part : {"its first", "it padded", "overlapped", "sustained", "1700", "HMMA", "0.77", "0.66",
                           "a trick", "ran warm", "1 of cuBLASLt's", "1.2.3", "A note."}) {
    EXPECT_TRUE(shows(report, part)) << part;
  }
}

TEST(SavedGemmReport, IsWrittenBackAsItWasRead) {
  const support::Json saved = validators::own_result("gemm");
  const support::Json again = to_result(read_gemm_report(saved));
  for (const char* key : {"machine", "cublas_version", "notes", "results", "suites"})
    EXPECT_EQ(again.at(key).dump(), saved.at(key).dump()) << key;
}

}  // namespace
}  // namespace lw::microbench
