#include <gtest/gtest.h>
#include <functional>
#include <nlohmann/json.hpp>

#include <lanewise/ptx_atoms/lookup.hpp>
#include <lanewise/reports/compare.hpp>
#include <lanewise/reports/headlines.hpp>
#include <lanewise/reports/report.hpp>
#include <lanewise/validators/result/validation.hpp>

namespace lw::reports {
namespace {

support::Json gemm_result(const std::string& details) {
  support::Json gemm =
      support::Json::parse(R"({"m": 8, "n": 8, "k": 8, "dtype": "f16", "out_dtype": "f32", "layout": "tn",
    "pipeline": "simple", "verified": true, "tflops": 1, "ratio": 1, "spread": 0, "sustained": null})");
  gemm["problem"] = "8x8x8 f16 tn" + details;
  return {{"command", "gemm"}, {"results", support::Json::array({gemm})}};
}

TEST(SavedGemms, OnlyTheSameProblemIsCompared) {
  EXPECT_EQ(subjects_of(gemm_result(""), "a").at(0).id, "gemm 8x8x8 f16 tn simple");
  for (const char* details : {" -> f32", ", 3 batches", ", bias, gelu"}) {
    EXPECT_EQ(compare_results(gemm_result(details), "a", gemm_result(details), "b").subjects, 1) << details;
    EXPECT_THROW(compare_results(gemm_result(""), "a", gemm_result(details), "b"), BadInput) << details;
  }
}

TEST(SavedGemms, TheRooflineSizesDByItsOwnType) {
  support::Json roofline;
  add_points(microbench::read_gemm_report(gemm_result(" -> f32")).results, roofline);
  EXPECT_EQ(roofline["points"][0]["intensity"], 2.0 * 8 * 8 * 8 / (64 * 2 + 64 * 2 + 64 * 4));
}

TEST(SavedChecks, EveryGroupReadsBack) {
  for (const Form& form : matching_forms("")) {
    ASSERT_EQ(validators::parse_group(validators::group_of(form)).a_type, is_multiply(form) ? name(form.a) : "")
        << spelling(form);
  }
}

TEST(SavedChecks, AreTalliedByFamilyAndType) {
  const std::vector<validators::Check> checks{{.group = "mma f32.f16.f16"},
                                              {.group = "mma f16.f16.f16"},
                                              {.group = "ldmatrix", .status = validators::Status::failed},
                                              {.kind = validators::check_kind::soak, .group = "mma f32.f16.f16"}};
  EXPECT_EQ(validators::tally_checks(checks),
            support::Json::parse(R"({"multiplies": {"mma": {"f16": {"passed": 2}}}, "types": ["f16"],
    "others": {"ldmatrix": {"failed": 1}, "soak": {"passed": 1}}})"));
}

TEST(SavedChecks, RelabellingIsReadWithOrWithoutItsField) {
  support::Json saved = validators::Check{.kind = validators::check_kind::layout, .up_to_relabelling = true};
  EXPECT_TRUE(saved.get<validators::Check>().up_to_relabelling);
  saved.erase("up_to_relabelling");
  EXPECT_FALSE(saved.get<validators::Check>().up_to_relabelling);
  saved["reason"] = "agrees with the model, up to relabelling. ";
  EXPECT_TRUE(saved.get<validators::Check>().up_to_relabelling);
}

TEST(Comparison, ASuitesRowIsItsProblemRunAlone) {
  support::Json suite = gemm_result("");
  suite["results"].push_back(suite["results"][0]);
  suite["results"][0].update({{"suite", "mma"}, {"pipeline", "mma"}, {"tflops", 0.5}});
  suite["results"][1]["suite"] = "large";
  support::Json alone = gemm_result("");
  EXPECT_EQ(compare_results(suite, "a", alone, "b").subjects, 1);
  EXPECT_EQ(compare_results(suite, "a", alone, "b").regressions(), 0);
  EXPECT_EQ(compare_results(alone, "a", suite, "b").regressions(), 0);
  alone["results"][0]["tflops"] = 0.8;
  EXPECT_EQ(compare_results(suite, "a", alone, "b").regressions(), 1);
  support::Json shorter = suite;
  shorter["results"].erase(0);
  EXPECT_EQ(compare_results(suite, "a", shorter, "b").regressions(), 1);
}

TEST(Comparison, ClearsOnlyARunThatDidAllThatTheFirstDid) {
  const validators::Validation good{.machines = {{0, {.sms = 132}}, {1, {.sms = 132}}},
                                    .checks = {{.name = "x"}, {.name = "y"}, {.name = "x", .gpu = 1}}};
  const auto regressions = [&](const std::function<void(validators::Validation&)>& change) {
    validators::Validation after = good;
    change(after);
    return compare_results(to_result(good), "a", to_result(after), "b").regressions();
  };
  EXPECT_EQ(regressions([](validators::Validation&) {}), 0);
  EXPECT_EQ(regressions([](validators::Validation& v) { v.checks.push_back({.name = "z"}); }), 0);
  EXPECT_EQ(regressions([](validators::Validation& v) {
              v.checks.push_back({.name = "z", .status = validators::Status::failed});
            }),
            1);
  EXPECT_EQ(regressions([](validators::Validation& v) { v.checks.pop_back(); }), 1);
  EXPECT_EQ(regressions([](validators::Validation& v) { v.checks.clear(); }), 3);
  EXPECT_EQ(regressions([](validators::Validation& v) { v.machines.erase(1); }), 1);
  EXPECT_EQ(regressions([](validators::Validation& v) { v.machines[1].sms = 130; }), 1);
  EXPECT_EQ(regressions([](validators::Validation& v) { v.interrupted = true; }), 1);
  EXPECT_EQ(regressions([](validators::Validation& v) { v.source = output::Source::recording; }), 1);
}

TEST(Comparison, OneGpuIsHeldToAnotherWhateverItsNumber) {
  const auto run_on = [](int gpu) {
    return to_result(validators::Validation{.machines = {{gpu, {}}}, .checks = {{.name = "x", .gpu = gpu}}});
  };
  EXPECT_TRUE(compare_results(run_on(0), "a", run_on(3), "b").list.empty());
}

TEST(Headlines, OnlyARunOnAGpuSpeaksForTheHardware) {
  for (const output::Source source : {output::Source::gpu, output::Source::recording, output::Source::model}) {
    const validators::Validation validation{.source = source, .checks = {{.name = "a check"}}};
    EXPECT_EQ(headlines(to_result(validation)).at(0).starts_with("The hardware"), source == output::Source::gpu);
  }
}

}  // namespace
}  // namespace lw::reports
