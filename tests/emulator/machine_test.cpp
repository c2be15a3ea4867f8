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
  EXPECT_EQ(std::ranges::count(run.faults, FindingKind::divergence, &Fault::kind), 1);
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
  const auto coarsest = [](std::string_view shape_and_types) {
    const std::string body = fmt::format(
        "mov.b32 %r1, 0x3c3c3c3c; mma.sync.aligned.{} {{%r0,%r2,%r2,%r3}}, {{%r1,%r1,%r1,%r1}}, {{%r1,%r1}}, "
        "{{%r1,%r1,%r1,%r1}};",
        shape_and_types);
    const auto ended = run_body(body, {.arch = {89}});
    const Origin* bytes = ended.stores[0].origins.data();
    return ended.provenance.shadow(bytes, 4, ended.buffers[0].get(0), Type::f32, bytes[0]).coarsest;
  };
  EXPECT_EQ(coarsest("m16n8k16.row.col.f32.f16.f16.f32"), Type::f32);
  EXPECT_EQ(coarsest("m16n8k32.row.col.f32.e4m3.e4m3.f32"), Type::f16);
}

// The values are those that ptxas gives.
TEST(Constants, AreSignedUnlessSomethingMakesThemUnsigned) {
  const std::pair<const char*, int> cases[] = {{"-12 / 3", -4},
                                               {"-8 >> 40", -1},
                                               {"-7 % 3", 0},
                                               {"(-7 % 3) - 5 < 0", 0},
                                               {"~7 >> 60", 15},
                                               {"(-8 & -1) >> 60", -1},
                                               {"-8 >> 1U", -4},
                                               {"1 << 65", 2},
                                               {"-1 < 1U", 0},
                                               {"1.5 < 2.0", 1},
                                               {"(.u64)-8 >> 60", 15},
                                               {"!0 - 2 < 0", 1},
                                               {"-(1U) >> 60", 15},
                                               {"(1 ? -8 : 1U) >> 60", -1},
                                               {"0xffffffffffffffff >> 60", 15}};
  for (const auto& [text, value] : cases)
    EXPECT_EQ(static_cast<int>(stored_by(fmt::format("mov.s32 %r0, {};", text))), value) << text;
  EXPECT_EQ(stored_by("mov.f32 %r0, -(1.0 + 0.5) / 4.0;"), std::bit_cast<std::uint32_t>(-0.375F));
}

TEST(Addresses, OfParametersAndConstantsFitIn32Bits) {
  EXPECT_EQ(stored_by("mov.b32 %r1, out; ld.param.b32 %r0, [%r1 + 4];"), address_of(0) >> 32);
  const std::string table = ".const .u32 table[2] = {5, 7}; mov.u32 %r1, table;";
  EXPECT_EQ(stored_by(table + "ld.const.u32 %r0, [%r1 + 4];"), 7U);
  EXPECT_EQ(stored_by(table + "cvt.u64.u32 %rd0, %r1; cvta.const.u64 %rd0, %rd0; ld.u32 %r0, [%rd0];"), 5U);
  EXPECT_EQ(run_body(table + "ld.const.u32 %r0, [%r1 + 8];").faults.at(0).kind, FindingKind::out_of_bounds);
}

TEST(Addresses, OfIdleLanesMatterToLdmatrixOnlyOnTuring) {
  const char* body = R"(.shared .align 16 .b8 tile[16]; mov.u32 %r0, 0; mov.u32 %r1, %laneid; shr.u32 %r1, %r1, 3;
      mov.u32 %r2, tile; mad.lo.u32 %r1, %r1, 16, %r2; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r3}, [%r1];)";
  const auto strays = [&](int sm) {
    return std::ranges::count(run_body(body, {.arch = {sm}}).faults, FindingKind::out_of_bounds, &Fault::kind);
  };
  EXPECT_EQ(strays(75), 1);
  EXPECT_EQ(strays(80), 0);
}

TEST(TensorMaps, OfTf32RoundToNearestEvenOnLoading) {
  const std::array<std::uint32_t, 8> given{0x3f801000, 0x3f803000, 0x3f801001, 0xbf800fff,
                                           0x00003000, 0x7f7fffff, 0xff800001, 0xff800000};
  const std::array<std::uint32_t, 8> rounded{0x3f800000, 0x3f804000, 0x3f802000, 0xbf800000,
                                             0x00004000, 0x7f800000, 0x7fffe000, 0xff800000};
  const Program program = load_program(R"(.target sm_90
      .entry k(.param .align 64 .b8 map[128]) {
      .shared .align 128 .b8 tile[32]; .shared .b64 full; .reg .b64 %rd; .reg .pred %p;
      mbarrier.init.shared.b64 [full], 1; mbarrier.arrive.expect_tx.shared.b64 _, [full], 32; cvta.param.u64 %rd, map;
      cp.async.bulk.tensor.1d.shared::cta.global.mbarrier::complete_tx::bytes [tile], [%rd, {0}], [full];
      mbarrier.try_wait.parity.shared.b64 %p, [full], 0;
      cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%rd, {0}], [tile];
      cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; })",
                                       "k");
  const auto bytes_of = [](const auto& value) {
    const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof value>>(value);
    return std::vector(bytes.begin(), bytes.end());
  };
  for (const bool rounds : {false, true}) {
    const TensorDescription map{.base = address_of(0),
                                .strides = {4},
                                .extents = {8},
                                .box = {8, 1, 1, 1, 1},
                                .rank = 1,
                                .type = Type::f32,
                                .rounds_to_tf32 = rounds};
    const auto copied =
        run(program, {.block = {1, 1, 1},
                      .buffers = {{.name = "x", .type = {"u32", 32}, .cols = 8, .pitch = 8, .bytes = bytes_of(given)}},
                      .parameters = {bytes_of(map)}});
    EXPECT_TRUE(copied.faults.empty());
    EXPECT_EQ(copied.buffers[0].bytes, bytes_of(rounds ? rounded : given));
  }
}

TEST(ValueReading, FindsTheTargetOutsideComments) {
  EXPECT_EQ(target_of("// .target sm_70\n.target sm_90a, debug").value_or(Arch{}).sm, 90);
  EXPECT_FALSE(target_of(".version 8.0 .target"));
}

TEST(ValueReading, TellsUnreadableTextApart) {
  EXPECT_THROW(run_body("mov.b32 %r0, 1 / 0;"), UnreadablePtx);
  EXPECT_THROW(run_body("bra nowhere;"), UnreadablePtx);
}

}  // namespace
}  // namespace lw::emulator
