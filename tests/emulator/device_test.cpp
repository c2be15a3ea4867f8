// What `check --device` makes of a GPU's results.
#include <gtest/gtest.h>

#include <lanewise/debug/check/check.hpp>
#include <lanewise/debug/check/device.hpp>

namespace lw::debug {
namespace {

KernelReport judged(const emulator::Run& run, const DeviceRun& real, KernelReport report = {}) {
  judge_device(run, real, "k.cu", report);
  return report;
}

emulator::Run printing(const char* text) {
  emulator::Run run;
  run.output = text;
  return run;
}

emulator::Run two_bytes() {
  emulator::Run run;
  run.buffers = {{.name = "Out", .cols = 2, .pitch = 2, .bytes = {1, 2}}};
  return run;
}

TEST(Device, OneBitIsAFinding) {
  EXPECT_TRUE(judged(two_bytes(), {.contents = {{1, 2}}}).findings.empty());
  const KernelReport report = judged(two_bytes(), {.contents = {{1, 3}}});
  ASSERT_TRUE(has_errors(report.findings));
  EXPECT_EQ(report.findings[0].operand, "out");
  EXPECT_TRUE(report.findings[0].message.starts_with("Out[0][1] is 3"));
}

TEST(Device, ABetterCauseStaysTheOnlyFinding) {
  const KernelReport report =
      judged(two_bytes(), {.contents = {{1, 3}}}, {.findings = {{.kind = emulator::FindingKind::race}}});
  EXPECT_EQ(report.findings.size(), 1U);
  EXPECT_TRUE(report.covered.back().starts_with("Out[0][1] is 3"));
}

TEST(Device, PrintedTextIsComparedInAnyOrder) {
  EXPECT_TRUE(judged(printing("1\n2\n"), {.output = "2\n1\n"}).findings.empty());
  EXPECT_TRUE(has_errors(judged(printing("1\n2\n"), {.output = "1\n3\n"}).findings));
}

TEST(Device, SaysWhenThereIsNothingToCompare) {
  EXPECT_TRUE(judged(printing(""), {}).covered.at(0).ends_with("nothing was compared."));
}

}  // namespace
}  // namespace lw::debug
