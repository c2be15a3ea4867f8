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
  EXPECT_TRUE(
      shows({.suites = {summarize_suite({.suite = "fused", .target = {.least = 1}}, results)}}, "0.996   1.000  no"));
  results.back().suite = "fused";
  EXPECT_FALSE(summarize_suite({.suite = "fused", .target = {.least = 0.5}}, results).met.has_value());
}

TEST(GemmText, GivesEachGroupOfASuiteItsOwnMean) {
  const std::vector<GemmResult> results{{.suite = "layers", .group = "few", .burst = {.ratio = 2}},
                                        {.suite = "layers", .group = "few", .burst = {.ratio = 8}},
                                        {.suite = "layers", .group = "many", .burst = {.ratio = 0.5}}};
  const SuiteSummary few = summarize_suite({.suite = "layers", .group = "few"}, results);
  EXPECT_EQ(few.results, 2);
  EXPECT_DOUBLE_EQ(few.mean_ratio.value_or(0), 4);
  EXPECT_TRUE(shows({.suites = {few}}, "layers, few"));
  EXPECT_FALSE(shows({.suites = {few}}, "pad+copy"));
}

TEST(GemmText, GivesTheMeanRatioToPaddingOnlyIfEveryResultHasOne) {
  std::vector<GemmResult> results{{.m = 1, .suite = "unaligned", .burst = {.ratio = 4}, .pad_copy_ratio = 1},
                                  {.m = 2, .suite = "unaligned", .burst = {.ratio = 4}, .pad_copy_ratio = 1.21}};
  EXPECT_TRUE(shows({.suites = {summarize_suite({.suite = "unaligned"}, results)}}, "1.100"));
  EXPECT_TRUE(shows({.results = results}, "2 ratios to pad+copy: 1.100"));
  results.back().pad_copy_ratio.reset();
  EXPECT_FALSE(summarize_suite({.suite = "unaligned"}, results).mean_pad_copy_ratio);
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
                                       .floor_seconds = 43.2e-6,
                                       .overlapped_tflops = 1,
                                       .cold_l2 = false,
                                       .cublas_first_tflops = 1,
                                       .cublas_padded_tflops = 1,
                                       .pad_copy_tflops = 1,
                                       .cublas_rejected = 1,
                                       .sustained = SustainedRates{.rates = {.tflops = 1}},
                                       .sass = "HMMA"}},
                          .suites = {{.target = {0.77, 0.66}}}};
  for (const char* part : {"floor µs", "43.2", "pad+copy", "its first", "it padded", "overlapped", "sustained", "1700",
                           "HMMA", "0.77", "0.66", "a trick", "ran warm", "1 of cuBLASLt's", "1.2.3", "A note."}) {
    EXPECT_TRUE(shows(report, part)) << part;
  }
}

TEST(SavedGemmReport, IsWrittenBackAsItWasRead) {
  const support::Json saved = validators::own_result("gemm");
  const support::Json again = to_result(read_gemm_report(saved));
  for (const char* key : {"machine", "cublas_version", "notes", "results", "suites"}) {
    // Fields that are newer than the recording are added, as null or as what was true of it. Nothing else changes.
    const support::Json implied{{"predicted_outputs", 0}, {"baseline", "cuBLASLt"}};
    for (const support::Json& change : support::Json::diff(saved.at(key), again.at(key))) {
      const std::string field = support::Json::json_pointer(change.at("path").get<std::string>()).back();
      EXPECT_TRUE(change.at("op") == "add" && change.at("value") == implied.value(field, support::Json()))
          << key << change.dump();
    }
  }
}

}  // namespace
}  // namespace lw::microbench
