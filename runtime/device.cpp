#include <lanewise/runtime/device.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/ptx_atoms/basics.cuh>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/driver.hpp>
#include <lanewise/runtime/toolkit/toolkit.hpp>
#include <lanewise/support/children.hpp>
#include <lanewise/support/process.hpp>
#include <lanewise/support/text.hpp>
#include <lanewise/support/words.hpp>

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
          .driver_cuda_version = cuda_version_text(version),
          .is_integrated = properties.integrated != 0};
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

void Device::make_current() const { check(detail::runtime_calls().set_device(ordinal), "cudaSetDevice"); }

const Device* emulated_device() { return detail::stand_in() == nullptr ? nullptr : &detail::stand_in()->device; }

Device open_device(int ordinal) {
  if (emulated_device() != nullptr) return *emulated_device();
  int count = 0;
  detail::check_start(cudaGetDeviceCount(&count));
  if (count == 0) check(cudaErrorNoDevice, "cudaGetDeviceCount");
  if (ordinal < 0 || ordinal >= count) {
    throw BadInput(fmt::format("There is no GPU {}: this machine has {}, numbered from 0.", ordinal, count));
  }
  Device device = describe(ordinal);
  device.make_current();
  const std::string_view identity = support::environment("LANEWISE_FAKE_GPU");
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

namespace {

/// The kernel's driver makes a file for each GPU, and a container holds those of the GPUs that it was given.
bool has_gpu_file() {
  std::error_code ignored;
  return std::ranges::any_of(std::filesystem::directory_iterator("/dev", ignored), [](const auto& entry) {
    return fnmatch("nvidia[0-9]*", entry.path().filename().c_str(), 0) == 0;
  });
}

int count_or_throw() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) return count;
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const bool hidden =
      status == cudaErrorNoDevice && visible != nullptr && is_one_of<std::string_view>(visible, "", "-1");
  const bool no_driver =
      status == cudaErrorStubLibrary || (status == cudaErrorInsufficientDriver && detail::driver_version() == 0);
  if (hidden || (no_driver && !has_gpu_file())) return 0;
  if (no_driver) {
    throw Unavailable(
        "This machine has an NVIDIA GPU, but the driver's libcuda.so.1 cannot be loaded; install it, or put it on the "
        "library path.");
  }
  if (status == cudaErrorNoDevice) {
    throw Unavailable(
        "The NVIDIA driver is installed but shows no GPU, so see nvidia-smi; if this machine is meant to have none, "
        "set "
        "CUDA_VISIBLE_DEVICES to nothing.");
  }
  detail::check_start(status);
  return 0;
}

std::vector<std::string> uuids_from_a_child() {
  std::vector<std::string> uuids;
  const support::ChildrenEnd end =
      support::run_children({[](const support::Send& send) { send(gpu_uuids()); }},
                            [&](std::size_t, const support::Json& message) { message.get_to(uuids); });
  // Nothing has been done that is worth saving, so the signal may have its usual effect.
  if (end.interrupted) static_cast<void>(std::raise(SIGINT));
  if (end.interrupted || end.deaths.front())
    throw Unavailable("the GPUs could not be counted: " + end.deaths.front().value_or("it was interrupted") + ".");
  return uuids;
}

bool starts_in_any_case(std::string_view text, std::string_view start) {
  return support::lower_case(text).starts_with(support::lower_case(start));
}

bool names_a_uuid(std::string_view choice) { return starts_in_any_case(choice, "GPU-"); }

}  // namespace

std::vector<std::string> gpu_uuids() {
  std::vector<std::string> uuids(count_or_throw());
  for (int ordinal = 0; ordinal < std::ssize(uuids); ++ordinal) {
    cudaDeviceProp properties{};
    if (cudaGetDeviceProperties(&properties, ordinal) == cudaSuccess) uuids[ordinal] = uuid_text(properties.uuid);
  }
  return uuids;
}

int count_gpus() { return emulated_device() != nullptr ? 1 : static_cast<int>(uuids_from_a_child().size()); }

int find_gpu(std::string_view choice, const std::vector<std::string>& uuids) {
  if (const std::optional<int> number = support::whole_number(choice)) return *number;
  if (!names_a_uuid(choice)) {
    throw BadInput(fmt::format("--gpu takes a GPU's number, counted from 0, or its UUID from `nvidia-smi -L`, not {}.",
                               support::excerpt(choice)));
  }
  if (uuids.empty()) check(cudaErrorNoDevice, "cudaGetDeviceCount");
  const auto matches = [&](const std::string& uuid) { return starts_in_any_case(uuid, choice); };
  const auto count = std::ranges::count_if(uuids, matches);
  if (count == 1) return static_cast<int>(std::ranges::find_if(uuids, matches) - uuids.begin());
  throw BadInput(fmt::format("{} GPU's UUID starts with {}; this machine has {}.", count == 0 ? "No" : "More than one",
                             support::excerpt(choice), fmt::join(uuids, ", ")));
}

int find_gpu(std::string_view choice) {
  return find_gpu(choice, names_a_uuid(choice) ? uuids_from_a_child() : std::vector<std::string>{});
}

std::vector<std::string> gpu_names() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) return {};
  std::vector<std::string> names;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp properties{};
    if (cudaGetDeviceProperties(&properties, ordinal) == cudaSuccess) names.emplace_back(properties.name);
  }
  return names;
}

std::vector<int> all_gpus() {
  std::vector<int> gpus(std::max(count_gpus(), 1));
  std::iota(gpus.begin(), gpus.end(), 0);
  return gpus;
}

}  // namespace lw::runtime
