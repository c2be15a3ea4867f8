// Small pieces of PTX, for what compiled kernels seldom reach.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <algorithm>

#include <lanewise/emulator/emulator.hpp>

namespace lw::emulator {
namespace {

/// One warp runs `body`, and then stores %r0.
Run run_body(std::string_view body, Launch launch = {}) {
  const std::string ptx = fmt::format(
      ".target sm_80\n.entry k(.param .u64 out) {{\n.reg .b32 %r<4>; .reg .b64 %rd0; .reg .pred %p;\n{}\n"
      "ld.param.u64 %rd0, [out]; st.global.b32 [%rd0], %r0; }}",
      body);
  launch.buffers = {{.name = "out", .type = {"u32", 32}, .cols = 1, .pitch = 1, .bytes = {0, 0, 0, 0}}};
  const auto pointer = std::bit_cast<std::array<std::uint8_t, 8>>(address_of(0));
  launch.parameters = {{pointer.begin(), pointer.end()}};
  return run(load_program(ptx, "k"), std::move(launch));
}

std::uint64_t stored_by(std::string_view body, Arch arch = {}) {
  return run_body(body, {.arch = arch}).buffers[0].get(0);
}

TEST(Stalls, AShuffleBlamesOnlyTheLanesOfItsMask) {
  const auto stalled = run_body(R"(mov.u32 %r0, %laneid; setp.ge.u32 %p, %r0, 16; @%p bra other;
      shfl.sync.idx.b32 %r0, %r0, 0, 31, 0x3ffff; ret;
      other: bar.warp.sync 0xffffffff;)");
  ASSERT_EQ(stalled.faults.size(), 1U);
  EXPECT_NE(stalled.faults[0].message.find("needs lanes 16-17 of"), std::string::npos) << stalled.faults[0].message;
}

TEST(Stalls, AnEndlessLoopNamesTheCallersOption) {
  const auto endless = run_body("again: bra again;", {.step_limit = 1000, .wording = {.step_limit = "--patience"}});
  ASSERT_EQ(endless.faults.size(), 1U);
  EXPECT_NE(endless.faults[0].message.find("raise --patience"), std::string::npos) << endless.faults[0].message;
}

TEST(Barriers, GoingRoundOneIsSeenThroughAJumpTable) {
  const auto run = run_body(R"(mov.u32 %r0, 0; mov.u32 %r1, %tid.x; setp.ge.u32 %p, %r1, 32; @%p bra after;
      bar.sync 0;
      table: .branchtargets leave, after;
      brx.idx %r0, table;
      leave: ret;
      after:)",
                            {.block = {64, 1, 1}});
  EXPECT_EQ(std::ranges::count(run.faults, formats::FindingKind::divergence, &Fault::kind), 1);
}

TEST(Comparisons, SetGivesAFloatFromIntegers) {
  EXPECT_EQ(stored_by("set.lt.f32.s32 %r0, -1, 0;"), std::bit_cast<std::uint32_t>(1.0F));
  EXPECT_EQ(stored_by("set.lo.f32.u32 %r0, -1, 0;"), 0U);
  EXPECT_THROW(stored_by("set.ltu.f32.s32 %r0, -1, 0;"), Unavailable);
  EXPECT_THROW(stored_by("set.lo.u32.f32 %r0, 1.0, 2.0;"), Unavailable);
}

TEST(SpecialRegisters, TheWarpsOfAnSmFollowTheArchitecture) {
  EXPECT_EQ(stored_by("mov.u32 %r0, %nwarpid;", {80}), 64U);
  EXPECT_EQ(stored_by("mov.u32 %r0, %nwarpid;", {89}), 48U);
}

TEST(Multiplies, SumsThatAreCutShortCountAsCoarse) {
  const auto precision = [](std::string_view shape_and_types) {
    const std::string body = fmt::format(
        "mov.b32 %r1, 0; mma.sync.aligned.{} {{%r0,%r2,%r2,%r3}}, {{%r1,%r1,%r1,%r1}}, {{%r1,%r1}}, "
        "{{%r1,%r1,%r1,%r1}};",
        shape_and_types);
    return run_body(body, {.arch = {89}}).least_precision;
  };
  EXPECT_EQ(precision("m16n8k16.row.col.f32.f16.f16.f32"), info(Type::f32).fraction_bits);
  EXPECT_EQ(precision("m16n8k32.row.col.f32.e4m3.e4m3.f32"), info(Type::f16).fraction_bits);
}

TEST(Reading, FindsTheTargetOutsideComments) {
  EXPECT_EQ(target_of("// .target sm_70\n.target sm_90a, debug").value_or(Arch{}).sm, 90);
  EXPECT_FALSE(target_of(".version 8.0 .target"));
}

TEST(Reading, TellsUnreadableTextApart) {
  EXPECT_THROW(run_body("mov.b32 %r0, 1 / 0;"), UnreadablePtx);
  EXPECT_THROW(run_body("bra nowhere;"), UnreadablePtx);
}

}  // namespace
}  // namespace lw::emulator
