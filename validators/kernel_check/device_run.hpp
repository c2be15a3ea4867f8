// The same launch on a GPU.
#pragma once

#include <lanewise/runtime/device.hpp>
#include <lanewise/validators/kernel_check/arguments.hpp>

namespace lw::validators::kernel_check {

using Contents = std::vector<std::vector<std::uint8_t>>;

/// Returns each buffer's bytes. Throws DeviceError.
Contents run_on_device(const runtime::Device& device, const std::string& cubin, const std::string& symbol,
                       const Setup& setup);

struct DeviceRun {
  std::string gpu;
  Arch arch;
  Contents contents;
  std::string failure;  ///< If the kernel faulted or hung.
  std::string output;   ///< Of printf.
};

DeviceRun run_in_child(const std::string& ptx, const std::string& symbol, const Setup& setup);

}  // namespace lw::validators::kernel_check
