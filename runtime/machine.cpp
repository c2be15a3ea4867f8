#include <lanewise/runtime/machine.hpp>

#include <fmt/core.h>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/runtime/compiler.hpp>
#include <lanewise/runtime/sensors.hpp>

namespace lw::runtime {

formats::Machine describe_machine(const Device& device) {
  const std::string cuda = "CUDA " + device.driver_cuda_version;
  const auto release = driver_release();
  return {.gpu = device.overridden() ? fmt::format("{} (overridden; really {})", device.name, device.real_name)
                                     : device.name,
          .arch = arch_name(device.arch),
          .sms = device.sm_count,
          .driver = release ? fmt::format("{} ({})", *release, cuda) : cuda,
          .compiler = compiler_version(),
          .clock_mhz = device.sm_clock_mhz};
}

}  // namespace lw::runtime
