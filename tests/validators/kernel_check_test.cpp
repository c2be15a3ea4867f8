// What `check` says of small kernels.
#include <gtest/gtest.h>

#include <lanewise/formats/files.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/offline_compiler.hpp>
#include <lanewise/runtime/process.hpp>
#include <lanewise/validators/kernel_check/check.hpp>

namespace lw::validators {
namespace {

KernelReport check_ptx(const std::string& parameters, const std::string& body,
                       const std::vector<std::string>& arguments) {
  const runtime::ScratchFolder folder;
  const std::filesystem::path file = folder.path() / "kernel.ptx";
  formats::write_file_atomically(file, ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry kernel(" +
                                           parameters + ") {\n" + body + "\nret;\n}\n");
  return check_kernel({.file = file, .block = emulator::Dim3{1, 1, 1}, .arguments = arguments});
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

}  // namespace lw::validators
