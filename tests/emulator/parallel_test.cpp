// Blocks run side by side, and must give what they would one after another.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <bit>

#include <lanewise/emulator/emulator.hpp>

namespace lw::emulator {
namespace {

constexpr int parallel_blocks = 70;

/// Each block is one thread, with its index in %r0, the buffer in %rd0 and its own word's address in %rd1.
emulator::Run run_blocks(std::string_view body) {
  const Program program = load_program(fmt::format(R"(.version 8.0
      .target sm_80
      .address_size 64
      .entry k(.param .u64 words) {{
        .reg .b64 %rd<2>; .reg .b32 %r<3>; .reg .pred %p;
        ld.param.u64 %rd0, [words]; mov.u32 %r0, %ctaid.x; mad.wide.u32 %rd1, %r0, 4, %rd0;
        {}
      }})",
                                                   body),
                                       "k");
  constexpr int words = 2 * parallel_blocks;
  Buffer buffer{.name = "x", .type = *ElementType::named("f32"), .cols = words, .pitch = words};
  buffer.grow(buffer.size_bytes());
  for (int i = 0; i < words; ++i) buffer.set(i, buffer.type.encode(i));
  const auto pointer = std::bit_cast<std::array<std::uint8_t, 8>>(address_of(0));
  return run(program, {.grid = {parallel_blocks, 1, 1},
                       .block = {1, 1, 1},
                       .buffers = {buffer},
                       .parameters = {{pointer.begin(), pointer.end()}}});
}

TEST(ParallelBlocks, KeepEachValueAndItsOrigin) {
  const emulator::Run ended = run_blocks(
      "ld.global.f32 %r1, [%rd1]; ld.global.f32 %r2, [%rd0 + 284]; mul.f32 %r1, %r1, %r2;"
      "st.global.f32 [%rd1], %r1;");
  EXPECT_TRUE(ended.finished && ended.faults.empty());
  EXPECT_EQ(ended.blocks, parallel_blocks);
  ASSERT_EQ(ended.stores[0].ranges.size(), 1);
  EXPECT_EQ(ended.stores[0].ranges[0].end, 4 * parallel_blocks);
  for (int block = 0; block < parallel_blocks; ++block) {
    EXPECT_EQ(ended.buffers[0].value(0, block), 71 * block);
    const Node product = ended.provenance.node(ended.stores[0].origins[std::size_t{4} * block]);
    EXPECT_EQ(element_of(ended.provenance, ended.buffers, product.a).col, block);
  }
}

TEST(ParallelBlocks, RaceWithTheFarthestBlock) {
  for (const char* clash : {"setp.eq.u32 %p, %r0, 69; @%p ld.global.u32 %r0, [%rd0]; st.global.u32 [%rd1], %r0;",
                            "setp.eq.u32 %p, %r0, 0; @%p ld.global.u32 %r0, [%rd0 + 276]; st.global.u32 [%rd1], %r0;",
                            "setp.eq.u32 %p, %r0, 69; @%p mov.b64 %rd1, %rd0; st.global.u32 [%rd1], %r0;"}) {
    const emulator::Run ended = run_blocks(clash);
    ASSERT_EQ(ended.faults.size(), 1) << clash;
    EXPECT_EQ(ended.faults[0].kind, FindingKind::race);
    EXPECT_NE(ended.faults[0].message.find("block (69,0,0)"), std::string::npos) << ended.faults[0].message;
  }
}

TEST(ParallelBlocks, AtomicsAndTheFirstFaultComeInOrder) {
  EXPECT_EQ(run_blocks("red.global.add.f32 [%rd0], 1.0;").buffers[0].value(0, 0), parallel_blocks);
  const emulator::Run ended = run_blocks("st.global.u32 [%rd1 + 400], %r0;");
  ASSERT_EQ(ended.faults.size(), 1);
  EXPECT_NE(ended.faults[0].message.find("block (40,0,0)"), std::string::npos) << ended.faults[0].message;
}

}  // namespace
}  // namespace lw::emulator
