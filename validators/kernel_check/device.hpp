// Holds the emulator's run to a GPU's.
#pragma once

#include <lanewise/formats/kernel_report.hpp>
#include <lanewise/validators/kernel_check/build.hpp>
#include <lanewise/validators/kernel_check/device_run.hpp>

namespace lw::validators::kernel_check {

/// Where approximate instructions or floating-point atomics ran, results may differ by this share of their size plus
/// that of a typical one, or by four units in the last place of a narrow type.
inline constexpr double inexact_share = 0x1p-16;

struct Difference {
  std::size_t elements = 0;
  std::size_t unequal = 0;  ///< In their bits.
  std::size_t beyond_bounds = 0;
  int buffer = -1;  ///< These two are of the first that is beyond bounds.
  std::string first;
};

Difference compare_bits(const emulator::Run& run, const Contents& device);

/// Says what was compared. A difference is a finding, unless the report has an error that could cause it.
void judge_device(const emulator::Run& run, const DeviceRun& real, const std::string& file, formats::KernelReport& report);

}  // namespace lw::validators::kernel_check
