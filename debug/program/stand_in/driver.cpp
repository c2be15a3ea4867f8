// The driver's calls, mostly in terms of the runtime's, whose error numbers and handles are the same.
#include <cuda.h>
#include <dlfcn.h>
#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <fstream>
#include <iterator>

#include <lanewise/debug/program/stand_in/connection.hpp>

using namespace lw::debug::stand_in;

namespace {

CUresult result_of(cudaError_t status) { return static_cast<CUresult>(status); }

CUresult give_context(CUcontext* context) {
  static auto* const only = new_handle<CUcontext>();
  *context = only;
  return CUDA_SUCCESS;
}

template <class Word>
CUresult fill_words(CUdeviceptr to, Word word, std::size_t count, CUstream stream) {
  return result_of(enqueue(stream, [=] { return fill(pointer_to(to), count * sizeof word, bytes_of(word)); }));
}

}  // namespace

/// A name stands for the version of it that cuda.h chooses.
void* lw::debug::stand_in::driver_function(const char* name) {
  const std::string plain = name;
  if (plain == "cuCtxCreate") return reinterpret_cast<void*>(cuCtxCreate);
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(driver_function), &own);
  void* library = dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  void* second = dlsym(library, (plain + "_v2").c_str());
  return second != nullptr ? second : dlsym(library, name);
}

extern "C" {

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return result_of(cudaDriverGetVersion(version)); }
CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = error == CUDA_SUCCESS               ? "CUDA_SUCCESS"
          : error == CUDA_ERROR_INVALID_VALUE ? "CUDA_ERROR_INVALID_VALUE"
                                              : cudaGetErrorName(static_cast<cudaError_t>(error));
  return CUDA_SUCCESS;
}
CUresult cuGetErrorString(CUresult error, const char** text) {
  *text = cudaGetErrorString(static_cast<cudaError_t>(error));
  return CUDA_SUCCESS;
}
CUresult cuGetProcAddress(const char* name, void** function, int, cuuint64_t, CUdriverProcAddressQueryResult* found) {
  *function = driver_function(name);
  if (found != nullptr)
    *found = *function == nullptr ? CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND : CU_GET_PROC_ADDRESS_SUCCESS;
  return CUDA_SUCCESS;
}
/// Only NVIDIA's own libraries ask for these undocumented tables.
CUresult cuGetExportTable(const void**, const CUuuid*) {
  lack("the driver's private tables, which a static CUDA runtime and libraries such as cuDNN and cuRAND need");
}

CUresult cuDeviceGetCount(int* count) { return result_of(cudaGetDeviceCount(count)); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return result_of(cudaSetDevice(*device = ordinal)); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return result_of(cudaDeviceGetAttribute(value, static_cast<cudaDeviceAttr>(attribute), device));
}
CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  cudaDeviceProp properties{};
  const cudaError_t status = cudaGetDeviceProperties(&properties, device);
  std::snprintf(name, length, "%s", properties.name);
  return result_of(status);
}
CUresult cuMemGetInfo(size_t* free, size_t* total) { return result_of(cudaMemGetInfo(free, total)); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return cuMemGetInfo(bytes, bytes); }

#if CUDA_VERSION >= 13000
CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams*, unsigned, CUdevice) { return give_context(context); }
#else
CUresult cuCtxCreate(CUcontext* context, unsigned, CUdevice) { return give_context(context); }
#endif
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return give_context(context); }
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext* context) { return give_context(context); }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext* context) { return context == nullptr ? CUDA_SUCCESS : give_context(context); }
CUresult cuCtxGetDevice(CUdevice* device) { return result_of(cudaGetDevice(device)); }
CUresult cuCtxDestroy(CUcontext) { return result_of(synchronize()); }
CUresult cuCtxSynchronize() { return result_of(synchronize()); }

CUresult cuStreamCreate(CUstream* stream, unsigned) { return result_of(cudaStreamCreate(stream)); }
CUresult cuStreamDestroy(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream) { return result_of(synchronize()); }
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned) { return CUDA_SUCCESS; }
CUresult cuEventCreate(CUevent* event, unsigned) { return result_of(cudaEventCreate(event)); }
CUresult cuEventDestroy(CUevent) { return CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent, CUstream) { return CUDA_SUCCESS; }
CUresult cuEventSynchronize(CUevent) { return result_of(synchronize()); }
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return result_of(cudaEventElapsedTime(milliseconds, start, end));
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return result_of(cudaMalloc(reinterpret_cast<void**>(address), bytes));
}
CUresult cuMemFree(CUdeviceptr address) { return result_of(release(pointer_to(address))); }
CUresult cuMemAllocHost(void** pointer, size_t bytes) { return result_of(cudaMallocHost(pointer, bytes)); }
CUresult cuMemFreeHost(void* pointer) { return result_of(release(pointer)); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return result_of(cudaMemcpyAsync(pointer_to(to), from, bytes, cudaMemcpyHostToDevice, stream));
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return result_of(cudaMemcpyAsync(to, pointer_to(from), bytes, cudaMemcpyDeviceToHost, stream));
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return result_of(cudaMemcpy(pointer_to(to), from, bytes, cudaMemcpyHostToDevice));
}
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return result_of(cudaMemcpy(to, pointer_to(from), bytes, cudaMemcpyDeviceToHost));
}
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return result_of(cudaMemcpy(pointer_to(to), pointer_to(from), bytes, cudaMemcpyDeviceToDevice));
}
CUresult cuMemsetD8(CUdeviceptr to, unsigned char word, size_t count) { return fill_words(to, word, count, nullptr); }
CUresult cuMemsetD32(CUdeviceptr to, unsigned word, size_t count) { return fill_words(to, word, count, nullptr); }
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char word, size_t count, CUstream stream) {
  return fill_words(to, word, count, stream);
}
CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short word, size_t count, CUstream stream) {
  return fill_words(to, word, count, stream);
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned word, size_t count, CUstream stream) {
  return fill_words(to, word, count, stream);
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  *module = reinterpret_cast<CUmodule>(new std::uint64_t(add_module(image)));
  return CUDA_SUCCESS;
}
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
  return cuModuleLoadData(module, image);
}
CUresult cuModuleLoad(CUmodule* module, const char* path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return CUDA_ERROR_FILE_NOT_FOUND;
  return cuModuleLoadData(module, std::string(std::istreambuf_iterator<char>(file), {}).c_str());
}
CUresult cuModuleUnload(CUmodule) { return CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = reinterpret_cast<CUfunction>(kernel_of(add_kernel(*reinterpret_cast<std::uint64_t*>(module), name)));
  return *function == nullptr ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return result_of(cudaFuncSetAttribute(function, static_cast<cudaFuncAttribute>(attribute), value));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* c, CUfunction function, void** arguments, void** extra) {
  if (extra != nullptr) lack("a launch whose parameters are in `extra`");
  static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
  return result_of(
      launch(function,
             {dim3(c->gridDimX, c->gridDimY, c->gridDimZ), dim3(c->blockDimX, c->blockDimY, c->blockDimZ),
              c->sharedMemBytes, c->hStream, reinterpret_cast<cudaLaunchAttribute*>(c->attrs), c->numAttrs},
             arguments));
}
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments,
                        void** extra) {
  const CUlaunchConfig config{grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream};
  return cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* base,
                                const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  lw::debug::protocol::MapRequest request{.base = address_of(base),
                                          .type = type,
                                          .rank = static_cast<int>(rank),
                                          .interleave = interleave,
                                          .swizzle = swizzle,
                                          .promotion = promotion,
                                          .fill = fill};
  for (std::size_t i = 0; i < std::min<std::size_t>(rank, request.box.size()); ++i) {
    request.extents[i] = extents[i];
    request.box[i] = box[i];
    request.steps[i] = steps[i];
    if (i > 0) request.strides[i - 1] = strides[i - 1];
  }
  return result_of(ask(Call::encode_map, {}, bytes_of(request), map).status);
}
}
