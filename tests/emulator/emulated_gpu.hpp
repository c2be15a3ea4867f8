// An emulated GPU that judges every launch, and whose buffers have names and shapes.
#pragma once

#include <bit>

#include <lanewise/debug/check/check.hpp>
#include <lanewise/emulator/device.hpp>
#include <lanewise/validators/harness/emulated_gpu.hpp>

namespace lw::testing {

struct EmulatedGpu {
  EmulatedGpu(int sm, int sm_count);

  /// Returns its device address.
  void* add(emulator::Buffer buffer) const;
  /// The buffer that a device address lies in.
  [[nodiscard]] emulator::Buffer& at(const void* address) const {
    return *gpu.emulated().find(std::bit_cast<emulator::Address>(address));
  }

  std::vector<debug::KernelReport> launches;
  validators::EmulatedGpu gpu;
  runtime::Device device = runtime::open_device();
};

/// Stands in for cuTensorMapEncodeTiled, and makes a `TensorDescription`.
void* emulated_encode_tiled();

}  // namespace lw::testing
