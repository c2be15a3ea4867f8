// What the wrappers emit, and what they refuse.
#include <gtest/gtest.h>
#include <algorithm>

#include <lanewise/runtime/compiler/compiler.hpp>
#include <lanewise/runtime/compiler/disassembly.hpp>
#include <lanewise/runtime/toolkit/errors.hpp>

namespace lw {
namespace {

runtime::Binary compile_body(const std::string& body) {
  return runtime::compile({.text = "#include <lanewise/ptx_atoms/atoms.cuh>\nusing namespace lw;\n"
                                   "extern \"C\" __global__ void kernel(float* out, const short* in) {" +
                                   body + "}",
                           .target = {90},
                           .keep_ptx = true});
}

void expect_one_error(const std::string& body, const std::string& sentence) {
  try {
    compile_body(body);
    ADD_FAILURE() << "this compiled: " << body;
  } catch (const runtime::CompileError& error) {
    EXPECT_NE(error.log().find(sentence), std::string::npos) << error.log();
    EXPECT_NE(error.log().find("1 error detected"), std::string::npos) << error.log();
  }
}

TEST(Wrappers, EmitTheOpcodeThatTheyAreNamedBy) {
  const std::string ptx = compile_body(R"(using Mma = Atom<"m16n8k16.bf16">; Mma::C acc{};
                                          Mma::run(acc, Mma::A{Word(in[0])}, Mma::B{Word(in[1])}); *out = acc.reg[0];)")
                              .ptx;
  EXPECT_NE(ptx.find("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {"), std::string::npos);
}

TEST(Wrappers, AHintedCopyAvoidsTheAddressModeThatPtxasMiscompiles) {
  if (!runtime::can_disassemble()) GTEST_SKIP() << "neither nvdisasm nor cuobjdump is installed";
  const runtime::Disassembly sass = runtime::disassemble(compile_body(R"(extern __shared__ char tile[];
      Atom<"cp.async.cg.L2::cache_hint">::run<8>(shared_address(tile) + int(in[threadIdx.x]), in, CachePolicy::evict_first());)"));
  const auto copy = std::ranges::find(sass.at("kernel"), "LDGSTS", &runtime::Instruction::opcode);
  ASSERT_NE(copy, sass.at("kernel").end());
  EXPECT_EQ(copy->operands.at(0).find("UR"), std::string::npos) << copy->operands.at(0);
}

TEST(Wrappers, Bf16ForAnF16FormIsOneError) {
  expect_one_error(R"(using F16 = Atom<"m16n8k16.f16">; using Bf16 = Atom<"m16n8k16.bf16">; F16::C acc{};
                      F16::run(acc, Bf16::A{}, Bf16::B{});)",
                   "element type is not the form's");
  expect_one_error(R"(using Mma = Atom<"m64n8k16.f16">; Mma::D acc{};
                      Mma::run(acc, Mma::A{}, SharedOperand<Type::bf16, Major::k>{});)",
                   "element type is not the form's");
}

TEST(Wrappers, AnotherShapesFragmentIsOneError) {
  expect_one_error(
      R"(using Mma = Atom<"m16n8k16.f16">; Mma::C acc{}; Mma::run(acc, Atom<"m16n8k8.f16">::A{}, Mma::B{});)",
      "another operand's shape");
}

TEST(Wrappers, AnIllegalCopySizeIsOneError) {
  expect_one_error(R"(Atom<"cp.async.ca">::run(SharedAddress{0}, in);)", "copy 2, 4 or 8 elements at once");
  expect_one_error(R"(Atom<"cp.async.cg">::run<4>(SharedAddress{0}, in);)", "exactly 16 bytes");
}

TEST(Wrappers, AnIllegalNameGivesItsRule) {
  expect_one_error(R"(Atom<"m64n40k32.s8">::D acc{}; *out = acc.reg[0];)", "a multiple of 16");
}

}  // namespace
}  // namespace lw
