// Running the same kernel on a GPU, and comparing the bits.
#pragma once

#include <lanewise/debug/check/arguments.hpp>
#include <lanewise/debug/check/build.hpp>
#include <lanewise/debug/check/report.hpp>
#include <lanewise/runtime/device.hpp>

namespace lw::debug {

using Contents = std::vector<std::vector<std::uint8_t>>;

/// Returns each buffer's bytes. Throws DeviceError.
Contents run_on_device(const runtime::Device& device, const std::string& cubin, const std::string& symbol,
                       const KernelSetup& setup);

struct DeviceRun {
  std::string gpu;
  Arch arch;
  Contents contents;
  std::string failure;  ///< If the kernel faulted or hung.
  std::string output;   ///< Of printf.
};

DeviceRun run_in_child(const std::string& ptx, const std::string& symbol, const KernelSetup& setup);

/// Where approximate instructions or floating-point atomics ran, results may differ by this share of their size plus
/// that of a typical one, or by four units in the last place of a narrow type.
inline constexpr double inexact_share = 0x1p-16;

struct DeviceDifference {
  std::size_t elements = 0;
  std::size_t unequal = 0;  ///< In their bits.
  std::size_t beyond_bounds = 0;
  int buffer = -1;  ///< These two are of the first that is beyond bounds.
  std::string first;
};

DeviceDifference compare_bits(const emulator::Run& run, const Contents& device);

/// Says what was compared. A difference is a finding, unless the report has an error that could cause it.
void judge_device(const emulator::Run& run, const DeviceRun& real, const std::string& file, KernelReport& report);

}  // namespace lw::debug
