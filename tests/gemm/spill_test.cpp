// The kernels that dispatch chooses for GPUs without wgmma keep their main loops in registers.
#include <gtest/gtest.h>

#include <algorithm>
#include <span>

#include <lanewise/gemm/dispatch/dispatch.hpp>
#include <lanewise/gemm/dispatch/source.hpp>
#include <lanewise/runtime/compiler/disassembly.hpp>

namespace lw::gemm {
namespace {

/// The shortest loop that holds a tensor-core multiply, or nothing.
std::span<const runtime::Instruction> main_loop(std::span<const runtime::Instruction> code) {
  std::span<const runtime::Instruction> shortest;
  for (auto branch = code.begin(); branch != code.end(); ++branch) {
    if (branch->opcode() != "BRA" || !branch->target || *branch->target > branch->address) continue;
    const std::span loop(std::ranges::find(code, *branch->target, &runtime::Instruction::address), branch + 1);
    const bool multiplies = std::ranges::any_of(loop, &runtime::Instruction::is_multiply);
    if (multiplies && (shortest.empty() || loop.size() < shortest.size())) shortest = loop;
  }
  return shortest;
}

TEST(Spills, NoneInTheMainLoopOfASampleOfUntunedKernels) {
  if (!runtime::can_disassemble()) GTEST_SKIP() << "there is no nvdisasm or cuobjdump";
  struct Sample {
    int sm;
    Problem problem;
    Choice choice;
  };
  const Choice streamed{.partition = PartitionKind::stream_k};
  for (const auto& [sm, problem, choice] : {Sample{80, {2048, 2048, 4096, Type::tf32}, streamed},
                                            {86, {4096, 4096, 4096, Type::bf16, Order::col, Order::row}},
                                            {89, {4096, 4096, 4096, Type::e4m3}},
                                            {100, {4096, 4096, 4096, Type::e4m3}},
                                            {120, {4096, 4096, 4096}, streamed}}) {
    if (runtime::driver_assembles({sm})) continue;
    const Config config = choose(imagined_device({sm}, 108), problem, choice);
    SCOPED_TRACE(::testing::Message() << kernel_name(config) << " on sm_" << sm);
    const runtime::Disassembly kernels = runtime::disassemble(runtime::compile(kernel_source(config, {sm})));
    const std::span loop = main_loop(kernels.at(kernel_symbol(config)));
    EXPECT_FALSE(loop.empty());
    for (const char* local : {"LDL", "STL"})
      EXPECT_EQ(std::ranges::count(loop, local, &runtime::Instruction::opcode), 0);
  }
}

TEST(Spills, DispatchLeavesFp8RegistersForItsProducts) {
  for (const int sm : {89, 100, 103, 110, 120, 121}) {
    for (const int side : {512, 2048, 3000, 16384}) {
      const Config config = choose(imagined_device({sm}, 108), {side, side, side, Type::e5m2});
      EXPECT_LE(2 * accumulator_registers(config), register_budget(config)) << kernel_name(config);
    }
  }
}

}  // namespace
}  // namespace lw::gemm
