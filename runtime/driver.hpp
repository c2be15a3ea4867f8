// Internal to this folder and its stand-in: the driver's entry points, and the calling thread's context.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <string_view>

#include <lanewise/runtime/device.hpp>

namespace lw::runtime::detail {

struct Driver {
  decltype(&cuGetErrorString) error_string;
  decltype(&cuCtxGetCurrent) current_context;
  decltype(&cuModuleLoadData) load_module;
  decltype(&cuModuleUnload) unload_module;
  decltype(&cuModuleGetFunction) find_function;
  decltype(&cuFuncGetAttribute) function_attribute;
  decltype(&cuFuncSetAttribute) set_function_attribute;
  decltype(&cuOccupancyMaxActiveBlocksPerMultiprocessor) active_blocks;
  decltype(&cuOccupancyMaxActiveClusters) active_clusters;
  decltype(&cuLaunchKernelEx) launch;
  decltype(&cuTensorMapEncodeTiled) encode_tensor_map;
  decltype(&cuCtxPushCurrent) push_context;
  decltype(&cuCtxPopCurrent) pop_context;
};

/// Those of the runtime's calls that a stand-in has to take too.
struct RuntimeCalls {
  decltype(&cudaSetDevice) set_device = cudaSetDevice;
  decltype(&cudaFree) release = cudaFree;
  cudaError_t (*allocate)(void**, std::size_t) = cudaMalloc;
  decltype(&cudaMemcpy) copy = cudaMemcpy;
  decltype(&cudaMemcpyAsync) copy_async = cudaMemcpyAsync;
  decltype(&cudaMemcpy2D) copy_rows = cudaMemcpy2D;
  decltype(&cudaMemsetAsync) fill = cudaMemsetAsync;
  decltype(&cudaMemset2DAsync) fill_rows = cudaMemset2DAsync;
  decltype(&cudaStreamSynchronize) wait = cudaStreamSynchronize;
  decltype(&cudaStreamQuery) query = cudaStreamQuery;
};

/// Takes the place of the machine's GPUs. It loads PTX, and has only the default stream.
struct StandIn {
  Device device;
  Driver driver;
  RuntimeCalls calls;
};

/// Null while the GPUs are the machine's own. Change it only while no other thread uses this folder.
const StandIn*& stand_in();

const RuntimeCalls& runtime_calls();

/// The newest CUDA that the driver supports, or 0 if there is none.
int driver_version();

/// Looked up on first use, so that the binary starts without a driver.
const Driver& driver();

/// Throw Unavailable where there is no driver or GPU, and DeviceError for any other failure.
void check(cudaError_t status, std::string_view call);
void check(CUresult status, std::string_view call);

/// For the call that starts the driver, where every failure means that this machine's GPUs cannot be used.
void check_start(cudaError_t status);

inline CUcontext current_context() {
  CUcontext context = nullptr;
  driver().current_context(&context);
  return context;
}

/// The driver's calls, unlike the runtime's, fail on a thread that has not used CUDA yet.
inline void ensure_context(int ordinal) {
  if (current_context() == nullptr) check(runtime_calls().set_device(ordinal), "cudaSetDevice");
}

}  // namespace lw::runtime::detail
