#include "emulated_gpu.hpp"

#include <algorithm>

#include <lanewise/runtime/driver.hpp>

namespace lw::testing {

EmulatedGpu::EmulatedGpu(int sm, int sm_count)
    : gpu({sm}, sm_count, [this](const emulator::Program& program, const emulator::Run& run) {
        launches.push_back(debug::judge_run(program, run, "ptx"));
        // Lines are the PTX's, so say what stands there.
        for (debug::Finding& finding : launches.back().findings) {
          const auto found = std::ranges::find(program.code, finding.line, &emulator::Instruction::ptx_line);
          if (found != program.code.end()) finding.message += " The instruction is " + found->text + ".";
        }
      }) {}

void* EmulatedGpu::add(emulator::Buffer buffer) const {
  buffer.address = gpu.emulated().allocate(buffer.bytes.size());
  emulator::Buffer& placed = *gpu.emulated().find(buffer.address);
  std::ranges::copy(buffer.bytes, placed.bytes.begin());
  buffer.bytes = placed.bytes;
  placed = std::move(buffer);
  return std::bit_cast<void*>(placed.address);
}

void* emulated_encode_tiled() {
  const validators::EmulatedGpu gpu({90});
  return reinterpret_cast<void*>(runtime::detail::driver().encode_tensor_map);
}

}  // namespace lw::testing
