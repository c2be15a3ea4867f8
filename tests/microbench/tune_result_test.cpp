#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include <lanewise/microbench/gemm/tune.hpp>
#include <lanewise/microbench/gemm/tune_result.hpp>
#include <lanewise/output/plotting.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/reports/report.hpp>
#include <lanewise/support/files.hpp>

#include "helpers/paths.hpp"

namespace lw::microbench {
namespace {

TEST(TuneResult, IsReadByTheTableAndThePlot) {
  const gemm::Problem problem{256, 256, 65536};
  const std::vector ranked = gemm::rank_kernels(gemm::imagined_device({90}, 132), problem);
  const SweptProblem sweep{.problem = problem,
                           .kernels = {{ranked[1], {"--the winner", 2e-5}},
                                       {ranked[0], {"--untuned", 4e-5}, true},
                                       {ranked[2], {"--wrong", 0, "it is wrong"}}},
                           .winner = "--the winner",
                           .file = "a file"};
  const TuneResult tuned{{.gpu = "made up", .arch = "sm_90"}, {sweep}};
  const support::Json result = to_result(tuned);
  EXPECT_EQ(tuned.failed(), 1);
  EXPECT_EQ(result.at("failed"), 1);
  const std::string text = tune_text(tuned, false);
  for (const char* part : {"429.5", "214.7", " *", "--the winner", "it is wrong", "a file"}) {
    EXPECT_NE(text.find(part), std::string::npos) << part << " is not in\n" << text;
  }
  try {
    output::describe_plotter("3.0");
  } catch (const Unavailable& reason) {
    GTEST_SKIP() << reason.what();
  }
  const testing::TemporaryFolder folder;
  const reports::NamedResult named[] = {{"tune", &result}};
  EXPECT_NE(support::read_file(output::draw_report(reports::report_contents(named), folder.path())).find("<img"),
            std::string::npos);
}

}  // namespace
}  // namespace lw::microbench
