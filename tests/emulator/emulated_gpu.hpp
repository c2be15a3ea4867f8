// A GPU for host code under test. While one exists, whatever the runtime layer launches runs in the emulator.
#pragma once

#include <bit>
#include <deque>

#include <lanewise/debug/check/check.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::testing {

/// The linker sends the runtime layer's calls here (see tests/CMakeLists.txt). Launches run at once, one at a time.
struct EmulatedGpu {
  /// Each SM holds one block.
  EmulatedGpu(int sm, int sm_count);
  ~EmulatedGpu();
  EmulatedGpu(const EmulatedGpu&) = delete;
  EmulatedGpu& operator=(const EmulatedGpu&) = delete;

  /// Returns its device address.
  void* add(emulator::Buffer buffer) {
    memory.push_back(std::move(buffer));
    return std::bit_cast<void*>(emulator::address_of(memory.size() - 1));
  }
  /// The buffer that a device address lies in.
  emulator::Buffer& at(const void* address);

  runtime::Device device;
  std::vector<emulator::Buffer> memory;
  std::vector<debug::KernelReport> launches;
  std::deque<std::string> modules;
  std::deque<emulator::Program> kernels;
};

/// Stands in for cuTensorMapEncodeTiled, and makes a `TensorDescription`.
void* emulated_encode_tiled();

}  // namespace lw::testing
