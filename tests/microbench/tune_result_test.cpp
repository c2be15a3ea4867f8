#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include <lanewise/formats/files.hpp>
#include <lanewise/microbench/gemm_tune.hpp>
#include <lanewise/microbench/gemm_tune_result.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/render/report_contents.hpp>
#include <lanewise/render/tune.hpp>
#include <lanewise/runtime/plotting.hpp>

#include "support/paths.hpp"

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
  const formats::Json result = tune_result({.gpu = "made up", .arch = "sm_90"}, {&sweep, 1});
  EXPECT_EQ(failed_trials(result), 1);
  const std::string text = render::tune_text(result, false);
  for (const char* part : {"429.5", "214.7", " *", "--the winner", "it is wrong", "a file"}) {
    EXPECT_NE(text.find(part), std::string::npos) << part << " is not in\n" << text;
  }
  try {
    runtime::describe_plotter("3.0");
  } catch (const Unavailable& reason) {
    GTEST_SKIP() << reason.what();
  }
  const testing::TemporaryFolder folder;
  const render::NamedResult named[] = {{"tune", &result}};
  EXPECT_NE(formats::read_file(runtime::draw_report(render::report_contents(named), folder.path())).find("<img"),
            std::string::npos);
}

}  // namespace
}  // namespace lw::microbench
