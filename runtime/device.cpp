#include <lanewise/runtime/device.hpp>

#include <fmt/core.h>

#include <charconv>
#include <utility>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/driver.hpp>
#include <lanewise/runtime/toolkit.hpp>

namespace lw::runtime {
namespace {

using detail::check;

std::string uuid_text(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    if (is_one_of(i, 0, 4, 6, 8, 10)) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "cudaDeviceGetAttribute");
  return value;
}

Device describe(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
  int version = 0;
  check(cudaDriverGetVersion(&version), "cudaDriverGetVersion");
  const Arch arch{properties.major * 10 + properties.minor};
  return {.ordinal = ordinal,
          .name = properties.name,
          .uuid = uuid_text(properties.uuid),
          .pci_bus_id = fmt::format("{:04X}:{:02X}:{:02X}.0", properties.pciDomainID, properties.pciBusID,
                                    properties.pciDeviceID),
          .arch = arch,
          .compile_target = arch,
          .sm_count = properties.multiProcessorCount,
          .l2_bytes = properties.l2CacheSize,
          .shared_bytes_per_block = static_cast<int>(properties.sharedMemPerBlockOptin),
          .shared_bytes_per_sm = static_cast<int>(properties.sharedMemPerMultiprocessor),
          .sm_clock_mhz = attribute(cudaDevAttrClockRate, ordinal) / 1000,
          .memory_clock_mhz = attribute(cudaDevAttrMemoryClockRate, ordinal) / 1000,
          .memory_bus_bits = properties.memoryBusWidth,
          .memory_bytes = properties.totalGlobalMem,
          .driver_cuda_version = cuda_version_text(version)};
}

}  // namespace

int device_count() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

std::string Device::label() const {
  if (!overridden()) return fmt::format("{} ({})", name, arch_name(arch));
  return fmt::format("{} ({}; overridden by LANEWISE_FAKE_GPU, really {}, {})", name, arch_name(arch), real_name,
                     arch_name(compile_target));
}

void Device::make_current() const { check(cudaSetDevice(ordinal), "cudaSetDevice"); }

Device open_device(int ordinal) {
  int count = 0;
  detail::check_start(cudaGetDeviceCount(&count));
  if (count == 0) check(cudaErrorNoDevice, "cudaGetDeviceCount");
  if (ordinal < 0 || ordinal >= count) {
    throw BadInput(fmt::format("There is no GPU {}: this machine has {}, numbered from 0.", ordinal, count));
  }
  Device device = describe(ordinal);
  device.make_current();
  const std::string_view identity = environment("LANEWISE_FAKE_GPU");
  if (identity.empty()) return device;
  return with_identity(std::move(device), identity);
}

Device with_identity(Device device, std::string_view identity) {
  const std::size_t comma = identity.rfind(',');
  std::string_view number = comma == std::string_view::npos ? "" : identity.substr(comma + 1);
  if (number.starts_with("sm_")) number.remove_prefix(3);
  int sm = 0;  // Unlike a target, this may lack tensor cores.
  const auto parsed = std::from_chars(number.data(), number.data() + number.size(), sm);
  if (comma == 0 || sm <= 0 || parsed.ptr != number.data() + number.size()) {
    throw BadInput(
        fmt::format("LANEWISE_FAKE_GPU is '{}', but it must read NAME,SM, such as 'Future GPU,130'.", identity));
  }
  device.real_name = std::exchange(device.name, std::string(identity.substr(0, comma)));
  device.arch = {sm};
  return device;
}

std::size_t free_memory_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return free;
}

}  // namespace lw::runtime
