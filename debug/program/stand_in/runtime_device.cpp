// What the runtime says of the one emulated GPU.
#include <cstdio>

#include <lanewise/debug/program/stand_in/connection.hpp>
#include <lanewise/ptx_atoms/sm_limits.cuh>

using namespace lw::debug::stand_in;

namespace {

constexpr std::size_t memory_bytes = std::size_t{80} << 30;
constexpr int default_shared_bytes = 48 << 10;

cudaError_t check_ordinal(int device) { return device == 0 ? cudaSuccess : noted(cudaErrorInvalidDevice); }

template <class Value>
cudaError_t give(Value* to, Value value) {
  if (to == nullptr) return noted(cudaErrorInvalidValue);
  *to = value;
  return cudaSuccess;
}

}  // namespace

/// Sizes follow the architecture. Clocks, the bus and the cache are an H100's, and whatever is not listed is absent.
int lw::debug::stand_in::device_attribute(int attribute) {
  static const Reply gpu = ask(Call::describe);
  const Arch arch{static_cast<int>(gpu.words[0])};
  const SmLimits limits = limits_of(arch);
  const int reserved = arch.sm >= 80 ? SmLimits::reserved_shared_bytes : 0;
  const std::pair<cudaDeviceAttr, int> values[] = {
      {cudaDevAttrComputeCapabilityMajor, arch.sm / 10},
      {cudaDevAttrComputeCapabilityMinor, arch.sm % 10},
      {cudaDevAttrMultiProcessorCount, static_cast<int>(gpu.words[1])},
      {cudaDevAttrWarpSize, 32},
      {cudaDevAttrMaxThreadsPerBlock, most_block_threads},
      {cudaDevAttrMaxBlockDimX, most_block_threads},
      {cudaDevAttrMaxBlockDimY, most_block_threads},
      {cudaDevAttrMaxBlockDimZ, 64},
      {cudaDevAttrMaxGridDimX, 0x7fffffff},
      {cudaDevAttrMaxGridDimY, 65535},
      {cudaDevAttrMaxGridDimZ, 65535},
      {cudaDevAttrMaxPitch, 0x7fffffff},
      {cudaDevAttrTextureAlignment, 512},
      {cudaDevAttrTotalConstantMemory, 65536},
      {cudaDevAttrMaxSharedMemoryPerBlock, default_shared_bytes},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, limits.shared_bytes_per_block},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, limits.shared_bytes_per_block + reserved},
      {cudaDevAttrReservedSharedMemoryPerBlock, reserved},
      {cudaDevAttrMaxRegistersPerBlock, SmLimits::registers},
      {cudaDevAttrMaxRegistersPerMultiprocessor, SmLimits::registers},
      {cudaDevAttrMaxThreadsPerMultiProcessor, limits.threads},
      {cudaDevAttrMaxBlocksPerMultiprocessor, limits.blocks},
      {cudaDevAttrClockRate, 1'980'000},
      {cudaDevAttrMemoryClockRate, 2'619'000},
      {cudaDevAttrGlobalMemoryBusWidth, 5120},
      {cudaDevAttrL2CacheSize, 50 << 20},
      {cudaDevAttrAsyncEngineCount, 3},
      {cudaDevAttrGpuOverlap, 1},
      {cudaDevAttrConcurrentKernels, 1},
      {cudaDevAttrCanMapHostMemory, 1},
      {cudaDevAttrUnifiedAddressing, 1},
      {cudaDevAttrManagedMemory, 1},
      {cudaDevAttrConcurrentManagedAccess, 1},
      {cudaDevAttrCooperativeLaunch, 1},
      {cudaDevAttrMemoryPoolsSupported, 1},
      {cudaDevAttrClusterLaunch, arch.sm >= 90 ? 1 : 0}};
  for (const auto& [known, value] : values) {
    if (known == attribute) return value;
  }
  return 0;
}

extern "C" {

cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaGetDevice(int* device) { return give(device, 0); }
cudaError_t cudaSetDevice(int device) { return check_ordinal(device); }
cudaError_t cudaSetDeviceFlags(unsigned) { return cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaDeviceSetLimit(cudaLimit, size_t) { return cudaSuccess; }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) { return cudaSuccess; }
cudaError_t cudaCtxResetPersistingL2Cache() { return cudaSuccess; }
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  give(free, memory_bytes);
  return give(total, memory_bytes);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return device == 0 ? give(value, device_attribute(attribute)) : check_ordinal(device);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (device != 0) return check_ordinal(device);
  cudaDeviceProp p{};
  const auto of = device_attribute;
  p.major = of(cudaDevAttrComputeCapabilityMajor);
  p.minor = of(cudaDevAttrComputeCapabilityMinor);
  std::snprintf(p.name, sizeof p.name, "lanewise model of sm_%d%d", p.major, p.minor);
  p.totalGlobalMem = memory_bytes;
  p.multiProcessorCount = of(cudaDevAttrMultiProcessorCount);
  p.warpSize = of(cudaDevAttrWarpSize);
  p.maxThreadsPerBlock = of(cudaDevAttrMaxThreadsPerBlock);
  for (int axis = 0; axis < 3; ++axis) {
    p.maxThreadsDim[axis] = of(cudaDevAttrMaxBlockDimX + axis);
    p.maxGridSize[axis] = of(cudaDevAttrMaxGridDimX + axis);
  }
  p.memPitch = of(cudaDevAttrMaxPitch);
  p.textureAlignment = of(cudaDevAttrTextureAlignment);
  p.totalConstMem = of(cudaDevAttrTotalConstantMemory);
  p.sharedMemPerBlock = of(cudaDevAttrMaxSharedMemoryPerBlock);
  p.sharedMemPerBlockOptin = of(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  p.sharedMemPerMultiprocessor = of(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  p.reservedSharedMemPerBlock = of(cudaDevAttrReservedSharedMemoryPerBlock);
  p.regsPerBlock = of(cudaDevAttrMaxRegistersPerBlock);
  p.regsPerMultiprocessor = of(cudaDevAttrMaxRegistersPerMultiprocessor);
  p.maxThreadsPerMultiProcessor = of(cudaDevAttrMaxThreadsPerMultiProcessor);
  p.maxBlocksPerMultiProcessor = of(cudaDevAttrMaxBlocksPerMultiprocessor);
  p.memoryBusWidth = of(cudaDevAttrGlobalMemoryBusWidth);
  p.l2CacheSize = of(cudaDevAttrL2CacheSize);
  p.asyncEngineCount = of(cudaDevAttrAsyncEngineCount);
  p.concurrentKernels = of(cudaDevAttrConcurrentKernels);
  p.canMapHostMemory = of(cudaDevAttrCanMapHostMemory);
  p.unifiedAddressing = of(cudaDevAttrUnifiedAddressing);
  p.managedMemory = of(cudaDevAttrManagedMemory);
  p.concurrentManagedAccess = of(cudaDevAttrConcurrentManagedAccess);
  p.cooperativeLaunch = of(cudaDevAttrCooperativeLaunch);
  p.memoryPoolsSupported = of(cudaDevAttrMemoryPoolsSupported);
  p.clusterLaunch = of(cudaDevAttrClusterLaunch);
#if CUDART_VERSION < 13000
  p.clockRate = of(cudaDevAttrClockRate);
  p.memoryClockRate = of(cudaDevAttrMemoryClockRate);
#endif
  return give(properties, p);
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long,
                                    cudaDriverEntryPointQueryResult* found) {
  *function = driver_function(name);
  if (found != nullptr)
    *found = *function == nullptr ? cudaDriverEntryPointSymbolNotFound : cudaDriverEntryPointSuccess;
  return cudaSuccess;
}
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned, unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* found) {
  return cudaGetDriverEntryPoint(name, function, flags, found);
}
}
