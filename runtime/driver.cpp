#include <lanewise/runtime/driver.hpp>

#include <fmt/core.h>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/errors.hpp>

namespace lw::runtime::detail {
namespace {

template <class Function>
void look_up(Function& function, const char* symbol) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  constexpr int oldest_supported = 12040;
  check(cudaGetDriverEntryPointByVersion(symbol, &address, oldest_supported, cudaEnableDefault, nullptr), symbol);
#else
  check(cudaGetDriverEntryPoint(symbol, &address, cudaEnableDefault, nullptr), symbol);
#endif
  if (address == nullptr) throw Unavailable(fmt::format("The NVIDIA driver lacks {}, so it needs updating.", symbol));
  function = reinterpret_cast<Function>(address);
}

Driver load_driver() {
  Driver table{};
  look_up(table.error_string, "cuGetErrorString");
  look_up(table.current_context, "cuCtxGetCurrent");
  look_up(table.load_module, "cuModuleLoadData");
  look_up(table.unload_module, "cuModuleUnload");
  look_up(table.find_function, "cuModuleGetFunction");
  look_up(table.function_attribute, "cuFuncGetAttribute");
  look_up(table.set_function_attribute, "cuFuncSetAttribute");
  look_up(table.active_blocks, "cuOccupancyMaxActiveBlocksPerMultiprocessor");
  look_up(table.active_clusters, "cuOccupancyMaxActiveClusters");
  look_up(table.launch, "cuLaunchKernelEx");
  look_up(table.encode_tensor_map, "cuTensorMapEncodeTiled");
  return table;
}

[[noreturn]] void throw_driver_unavailable() {
  int version = 0;
  if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0) {
    throw Unavailable("This needs an NVIDIA GPU, but no NVIDIA driver is installed on this machine.");
  }
  throw Unavailable(fmt::format(
      "The NVIDIA driver supports CUDA {}.{} but lanewise was built with CUDA {}, so update it or rebuild to match.",
      version / 1000, version % 1000 / 10, CUDART_VERSION / 1000));
}

}  // namespace

const Driver& driver() {
  static const Driver table = load_driver();
  return table;
}

void check(cudaError_t status, std::string_view call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // A library that shares this runtime would otherwise take the error for its own.
  switch (status) {
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
      throw_driver_unavailable();
    case cudaErrorNoDevice:
      throw Unavailable(
          "This needs an NVIDIA GPU, but the driver shows none (see nvidia-smi and CUDA_VISIBLE_DEVICES).");
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
    case cudaErrorSystemNotReady:
    case cudaErrorDevicesUnavailable:
      throw Unavailable(fmt::format("The NVIDIA GPU cannot be used: {}.", cudaGetErrorString(status)));
    default:
      throw DeviceError(fmt::format("{} failed: {}.", call, cudaGetErrorString(status)));
  }
}

void check(CUresult status, std::string_view call) {
  if (status == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  driver().error_string(status, &reason);
  throw DeviceError(fmt::format("{} failed: {}.", call, reason != nullptr ? reason : "unknown error"));
}

}  // namespace lw::runtime::detail
