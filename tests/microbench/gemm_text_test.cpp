#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include <lanewise/microbench/gemm/result.hpp>

namespace lw::microbench {
namespace {

bool shows(const char* results, const char* words) {
  return gemm_text({{"results", support::Json::parse(results)}}).find(words) != std::string::npos;
}

TEST(GemmText, GivesTheMeanRatioAndOnlyColumnsThatWereMeasured) {
  const char* results = R"([
    {"m": 1, "n": 2, "k": 3, "kernel": "x", "verified": true, "tflops": 12.34, "ratio": 0.5, "sustained": null},
    {"m": 4, "n": 5, "k": 6, "kernel": "x", "verified": true, "tflops": 56.78, "ratio": 8, "sustained": null}])";
  EXPECT_TRUE(shows(results, "56.8"));
  EXPECT_TRUE(shows(results, "2 ratios: 2.000"));
  EXPECT_FALSE(shows(results, "sustained"));
}

TEST(GemmText, SaysWhichSuiteMissedItsTarget) {
  const std::string text = gemm_text(support::Json::parse(R"({"results": [], "suites": [
    {"suite": "fused", "results": 1, "mean_ratio": 0.996, "least_ratio": 0.996, "target_least": 1, "met": false}]})"));
  EXPECT_NE(text.find("0.996    1.00  no"), std::string::npos) << text;
}

TEST(GemmText, ExplainsAFailure) {
  const char* results = R"([{"m": 1, "n": 2, "k": 3, "kernel": "x", "verified": false, "failure": "Wrong."}])";
  EXPECT_TRUE(shows(results, "FAILED"));
  EXPECT_TRUE(shows(results, "1x2x3, x: Wrong."));
}

}  // namespace
}  // namespace lw::microbench
