#include <lanewise/runtime/driver.hpp>

#include <fmt/core.h>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/toolkit/errors.hpp>
#include <lanewise/runtime/toolkit/requirements.hpp>
#include <lanewise/runtime/toolkit/toolkit.hpp>

namespace lw::runtime::detail {
namespace {

[[noreturn]] void throw_driver_unavailable() {
  const int version = driver_version();
  if (version == 0) throw Unavailable("This needs an NVIDIA GPU, but no NVIDIA driver is installed on this machine.");
  if (version < oldest_cuda) {
    throw Unavailable(fmt::format("The NVIDIA driver supports CUDA {} but lanewise needs {} or later, so update it.",
                                  cuda_version_text(version), cuda_version_text(oldest_driver())));
  }
  throw Unavailable(fmt::format(
      "The NVIDIA driver supports CUDA {} but lanewise was built with CUDA {}, so update it or rebuild to match.",
      cuda_version_text(version), cuda_version_text(CUDART_VERSION)));
}

template <class Function>
void look_up(Function& function, const char* symbol) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  const cudaError_t status =
      cudaGetDriverEntryPointByVersion(symbol, &address, oldest_cuda, cudaEnableDefault, nullptr);
#else
  const cudaError_t status = cudaGetDriverEntryPoint(symbol, &address, cudaEnableDefault, nullptr);
#endif
  if (status != cudaSuccess && driver_version() < oldest_cuda) throw_driver_unavailable();
  check(status, symbol);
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
  look_up(table.push_context, "cuCtxPushCurrent");
  look_up(table.pop_context, "cuCtxPopCurrent");
  return table;
}

}  // namespace

int driver_version() {
  int version = 0;
  return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

const StandIn*& stand_in() {
  static const StandIn* current = nullptr;
  return current;
}

const RuntimeCalls& runtime_calls() {
  static const RuntimeCalls own;
  return stand_in() != nullptr ? stand_in()->calls : own;
}

const Driver& driver() {
  if (stand_in() != nullptr) return stand_in()->driver;
  static const Driver table = load_driver();
  return table;
}

void check(cudaError_t status, std::string_view call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // A library that shares this runtime would otherwise take the error for its own.
  switch (status) {
    case cudaErrorInsufficientDriver:
    case cudaErrorCallRequiresNewerDriver:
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

void check_start(cudaError_t status) {
  try {
    check(status, "cudaGetDeviceCount");
  } catch (const DeviceError&) {
    throw Unavailable(
        fmt::format("The NVIDIA driver cannot start: {}. See what nvidia-smi says.", cudaGetErrorString(status)));
  }
}

void check(CUresult status, std::string_view call) {
  if (status == CUDA_SUCCESS) return;
  if (status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) throw_driver_unavailable();
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    throw Unavailable(
        fmt::format("The GPU has too little free memory for {}, so close other programs that use it.", call));
  }
  const char* reason = nullptr;
  driver().error_string(status, &reason);
  throw DeviceError(fmt::format("{} failed: {}.", call, reason != nullptr ? reason : "unknown error"));
}

}  // namespace lw::runtime::detail
