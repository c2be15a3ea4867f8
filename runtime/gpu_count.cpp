#include <lanewise/runtime/gpu_count.hpp>

#include <fnmatch.h>
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <numeric>

#include <lanewise/ptx_atoms/basics.cuh>
#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/children.hpp>
#include <lanewise/runtime/driver.hpp>

namespace lw::runtime {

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

}  // namespace

int count_gpus() {
  int count = 0;
  const ChildrenEnd end = run_children({[](const Send& send) { send(count_or_throw()); }},
                                       [&](std::size_t, const formats::Json& message) { count = message; });
  // Nothing has been done that is worth saving, so the signal may have its usual effect.
  if (end.interrupted) static_cast<void>(std::raise(SIGINT));
  if (end.interrupted || end.deaths.front())
    throw Unavailable("the GPUs could not be counted: " + end.deaths.front().value_or("it was interrupted") + ".");
  return count;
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
