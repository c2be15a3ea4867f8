// What `check` says of small kernels.
#include <gtest/gtest.h>
#include <array>

#include <lanewise/debug/check/check.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/compiler/offline_compiler.hpp>
#include <lanewise/runtime/toolkit/toolkit.hpp>
#include <lanewise/support/files.hpp>
#include <lanewise/support/process.hpp>

namespace lw::debug {
namespace {

KernelReport check_ptx(const std::string& parameters, const std::string& body,
                       const std::vector<std::string>& arguments, const std::vector<std::string>& expectations = {}) {
  const support::ScratchFolder folder;
  const std::filesystem::path file = folder.path() / "kernel.ptx";
  support::write_file_atomically(file, ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry kernel(" +
                                           parameters + ") {\n" + body + "\nret;\n}\n");
  return check_kernel(
      {.file = file, .block = emulator::Dim3{1, 1, 1}, .arguments = arguments, .expectations = expectations});
}

std::string objection_to(const std::vector<std::string>& arguments) {
  try {
    check_ptx(".param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d", "", arguments);
  } catch (const BadInput& error) {
    return error.what();
  }
  return {};
}

TEST(KernelCheck, AMisshapenBufferIsShownWithItsOwnShape) {
  EXPECT_NE(objection_to({"A=f16:4x2", "B=f16:2x8", "C=f32:3x5", "D=f32:4x8"}).find("C (3x5)"), std::string::npos);
  EXPECT_NE(objection_to({"A=f16:4x2", "B=f16:2x8", "C=f32:4x8", "D=f32:3x5"}).find("D (3x5)"), std::string::npos);
}

TEST(KernelCheck, ASizeThatNoCpAsyncCopiesIsNotBlamedOnCg) {
  if (!runtime::find_tool("ptxas")) GTEST_SKIP() << "there is no ptxas";
  const KernelReport report =
      check_ptx("", ".reg .b64 from;\n.reg .b32 to;\ncp.async.ca.shared.global [to], [from], 12;", {});
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_TRUE(report.findings[0].message.ends_with("cp.async moves 4, 8 or 16 bytes, not 12."))
      << report.findings[0].message;
}

TEST(KernelCheck, ATensorReductionUsesTheIntegerTypeOfItsArgument) {
  const std::string least_of_zero_and_all_ones = R"(
    .shared .align 128 .b8 tile[16];
    .reg .b64 map;
    ld.param.u64 map, [map_address];
    st.shared.b64 [tile], -1;
    st.shared.b64 [tile + 8], -1;
    fence.proxy.async;
    cp.reduce.async.bulk.tensor.2d.global.shared::cta.min.tile.bulk_group [map, {0, 0}], [tile];
    cp.async.bulk.commit_group;
    cp.async.bulk.wait_group 0;)";
  const support::ScratchFolder folder;
  const std::string zeros = folder.path() / "zeros.txt";
  const std::string expected = folder.path() / "expected.txt";
  for (const auto& [buffer, before, after] : {std::array{"s32:1x4:box=1x4", "0 0 0 0", "-1 -1 -1 -1"},
                                              {"u32:1x4:box=1x4", "0 0 0 0", "0 0 0 0"},
                                              {"s64:1x2:box=1x2", "0 0", "-1 -1"},
                                              {"u64:1x2:box=1x2", "0 0", "0 0"}}) {
    support::write_file_atomically(zeros, before);
    support::write_file_atomically(expected, after);
    const KernelReport report = check_ptx(".param .u64 map_address", least_of_zero_and_all_ones,
                                          {std::string("X=") + buffer + "@" + zeros}, {"X=" + expected});
    EXPECT_TRUE(report.finished && report.findings.empty()) << buffer;
  }
}

TEST(PtxasErrors, AreToldFromWarningsAndFromTheFrontEnds) {
  const auto errors = runtime::ptxas_errors(
      "kernel.cu(3): error : expected an expression\n"
      "ptxas application ptx input, line 7; warning : an error to come\n"
      "ptxas application ptx input, line 12; error   : Feature 'x' requires .target sm_90\n"
      "ptxas fatal   : Unresolved extern function 'f'\n"
      "ptxas fatal   : Ptx assembly aborted due to errors\n");
  ASSERT_EQ(errors.size(), 2U);
  EXPECT_EQ(errors[0].ptx_line, 12);
  EXPECT_EQ(errors[0].message, "Feature 'x' requires .target sm_90");
  EXPECT_FALSE(errors[0].fatal);
  EXPECT_TRUE(errors[1].fatal);
}

}  // namespace

}  // namespace lw::debug
