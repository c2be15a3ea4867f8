// The calls by which nvcc's code registers kernels and variables, and the runtime's launches.
#include <fatbinary_section.h>
#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include <lanewise/debug/program/stand_in/connection.hpp>
#include <lanewise/ptx_atoms/basics.cuh>

using namespace lw::debug::stand_in;

struct lw::debug::stand_in::Kernel {
  std::uint64_t module = 0;
  std::string name;
  std::int64_t allowed_shared_bytes = -1;
  std::once_flag asked;
  Reply facts;  ///< As `Call::find_kernel` gives them.
};

namespace {

constexpr std::uint32_t fatbin_magic = 0xba55ed50;

struct Variable {
  std::uint64_t module = 0;
  std::string name;
};

struct Registry {
  std::mutex mutex;
  std::map<const void*, Kernel*> kernels;
  std::map<const void*, Variable> variables;
};

Registry& registry() {
  static Registry& one = *new Registry;
  return one;
}

std::vector<cudaLaunchConfig_t>& pushed_configurations() {
  thread_local std::vector<cudaLaunchConfig_t> stack;
  return stack;
}

std::uint64_t module_of(void** handle) { return *reinterpret_cast<std::uint64_t*>(handle); }

Reply find_variable(const void* symbol) {
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().variables.find(symbol);
  if (found == registry().variables.end()) return {noted(cudaErrorInvalidSymbol)};
  return ask(Call::find_variable, {found->second.module}, found->second.name);
}

/// Registers are not counted, since no machine code is made.
int blocks_per_sm(const Kernel& kernel, int threads, std::size_t dynamic_bytes) {
  const std::size_t bytes =
      kernel.facts.words[1] + dynamic_bytes + device_attribute(cudaDevAttrReservedSharedMemoryPerBlock);
  const std::size_t by_shared =
      device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / std::max<std::size_t>(bytes, 1);
  return std::min({device_attribute(cudaDevAttrMaxBlocksPerMultiprocessor), static_cast<int>(by_shared),
                   device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / lw::round_up(std::max(threads, 1), 32)});
}

std::array<std::uint32_t, 3> cluster_of(const cudaLaunchConfig_t& config) {
  for (const cudaLaunchAttribute& one : std::span(config.attrs, config.numAttrs)) {
    if (one.id == cudaLaunchAttributeClusterDimension)
      return {one.val.clusterDim.x, one.val.clusterDim.y, one.val.clusterDim.z};
  }
  return {1, 1, 1};
}

}  // namespace

namespace lw::debug::stand_in {

std::uint64_t add_module(const void* image) {
  const auto* bytes = static_cast<const char*>(image);
  const auto begins = [&](std::uint32_t magic) {
    return std::strncmp(bytes, reinterpret_cast<const char*>(&magic), sizeof magic) == 0;
  };
  if (begins(FATBINC_MAGIC)) {
    const auto& wrapper = *static_cast<const __fatBinC_Wrapper_t*>(image);
    if (wrapper.version == FATBINC_LINK_VERSION) lack("relocatable device code (-rdc)");
    bytes = reinterpret_cast<const char*>(wrapper.data);
  }
  if (!begins(fatbin_magic)) return ask(Call::add_module, {}, bytes).words[0];
  // A fatbin's header has its own size at byte 6, and the size of the rest at byte 8.
  std::uint16_t head = 0;
  std::uint64_t rest = 0;
  std::memcpy(&head, bytes + 6, sizeof head);
  std::memcpy(&rest, bytes + 8, sizeof rest);
  return ask(Call::add_module, {}, {bytes, head + rest}).words[0];
}

Kernel* add_kernel(std::uint64_t module, const char* name) {
  auto* kernel = new Kernel{module, name};
  const std::scoped_lock lock(registry().mutex);
  return registry().kernels[kernel] = kernel;
}

Kernel* kernel_of(const void* function) {
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().kernels.find(function);
  if (found == registry().kernels.end()) return nullptr;
  Kernel* kernel = found->second;
  std::call_once(kernel->asked, [&] { kernel->facts = ask(Call::find_kernel, {kernel->module}, kernel->name); });
  return kernel->facts.status == cudaSuccess ? kernel : nullptr;
}

cudaError_t launch(const void* function, const cudaLaunchConfig_t& config, void** arguments) {
  const Kernel* kernel = kernel_of(function);
  if (kernel == nullptr) return noted(cudaErrorInvalidDeviceFunction);
  protocol::LaunchRequest request{.kernel = kernel->facts.words[0],
                                  .grid = {config.gridDim.x, config.gridDim.y, config.gridDim.z},
                                  .block = {config.blockDim.x, config.blockDim.y, config.blockDim.z},
                                  .cluster = cluster_of(config),
                                  .shared_bytes = config.dynamicSmemBytes,
                                  .allowed_shared_bytes = kernel->allowed_shared_bytes};
  std::string data(bytes_of(request));
  const std::string& sizes = kernel->facts.data;
  for (std::size_t i = 0; i < sizes.size() / sizeof(std::uint64_t); ++i) {
    std::uint64_t size = 0;
    std::memcpy(&size, &sizes[i * sizeof size], sizeof size);
    data.append(static_cast<const char*>(arguments[i]), size);
  }
  return enqueue(config.stream, [data] {
    const Reply reply = ask(Call::launch, {}, data);
    hold_output(reply.data);
    return reply.status;
  });
}

}  // namespace lw::debug::stand_in

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): nvcc's code calls these by name.
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  return reinterpret_cast<void**>(new std::uint64_t(add_module(wrapper)));
}
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void** handle, const char* stub, char*, const char* name, int, uint3*, uint3*, dim3*, dim3*,
                            int*) {
  Kernel* kernel = add_kernel(module_of(handle), name);
  const std::scoped_lock lock(registry().mutex);
  registry().kernels.try_emplace(stub, kernel);
}
void __cudaRegisterVar(void** handle, char* host, char*, const char* name, int, size_t, int, int) {
  const std::scoped_lock lock(registry().mutex);
  registry().variables[host] = {module_of(handle), name};
}
void __cudaRegisterManagedVar(void**, void**, char*, const char*, int, size_t, int, int) {
  lack("__managed__ variables");
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  pushed_configurations().push_back({grid, block, shared_bytes, stream});
  return 0;
}
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void* stream) {
  if (pushed_configurations().empty()) return noted(cudaErrorMissingConfiguration);
  const cudaLaunchConfig_t config = pushed_configurations().back();
  pushed_configurations().pop_back();
  *grid = config.gridDim;
  *block = config.blockDim;
  *shared_bytes = config.dynamicSmemBytes;
  *static_cast<cudaStream_t*>(stream) = config.stream;
  return cudaSuccess;
}
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* stub) { return cudaGetKernel(kernel, stub); }
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                               cudaStream_t stream) {
  return launch(kernel, {grid, block, shared_bytes, stream}, arguments);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

extern "C" {

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* stub) {
  *kernel = reinterpret_cast<cudaKernel_t>(kernel_of(stub));
  return *kernel == nullptr ? noted(cudaErrorInvalidDeviceFunction) : cudaSuccess;
}
cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* stub) {
  return cudaGetKernel(reinterpret_cast<cudaKernel_t*>(function), stub);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
  return launch(function, {grid, block, shared_bytes, stream}, arguments);
}
cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  return launch(function, {grid, block, shared_bytes, stream}, arguments);
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  return launch(function, *config, arguments);
}

cudaError_t cudaFuncSetCacheConfig(const void*, cudaFuncCache) { return cudaSuccess; }
cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  Kernel* kernel = kernel_of(function);
  if (kernel == nullptr) return noted(cudaErrorInvalidDeviceFunction);
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  const std::uint64_t most = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  if (value < 0 || value + kernel->facts.words[1] > most) return noted(cudaErrorInvalidValue);
  kernel->allowed_shared_bytes = value;
  return cudaSuccess;
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  const Kernel* kernel = kernel_of(function);
  if (kernel == nullptr) return noted(cudaErrorInvalidDeviceFunction);
  *attributes = {.sharedSizeBytes = kernel->facts.words[1]};
  attributes->maxThreadsPerBlock = static_cast<int>(kernel->facts.words[2]);
  attributes->numRegs = 32;
  attributes->ptxVersion = attributes->binaryVersion =
      10 * device_attribute(cudaDevAttrComputeCapabilityMajor) + device_attribute(cudaDevAttrComputeCapabilityMinor);
  attributes->maxDynamicSharedSizeBytes =
      static_cast<int>(kernel->allowed_shared_bytes >= 0
                           ? kernel->allowed_shared_bytes
                           : device_attribute(cudaDevAttrMaxSharedMemoryPerBlock) - kernel->facts.words[1]);
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function, int threads,
                                                          size_t shared_bytes) {
  const Kernel* kernel = kernel_of(function);
  if (kernel == nullptr) return noted(cudaErrorInvalidDeviceFunction);
  *blocks = blocks_per_sm(*kernel, threads, shared_bytes);
  return cudaSuccess;
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function, int threads,
                                                                   size_t shared_bytes, unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}
cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* function, const cudaLaunchConfig_t* config) {
  const auto [x, y, z] = cluster_of(*config);
  const auto threads = static_cast<int>(config->blockDim.x * config->blockDim.y * config->blockDim.z);
  int blocks = 0;
  const cudaError_t status =
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, threads, config->dynamicSmemBytes);
  *clusters = blocks * device_attribute(cudaDevAttrMultiProcessorCount) / std::max(1, static_cast<int>(x * y * z));
  return status;
}
cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, const void*, const cudaLaunchConfig_t*) {
  *size = 8;
  return cudaSuccess;
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  const Reply reply = find_variable(symbol);
  *pointer = pointer_to(reply.words[0]);
  return reply.status;
}
cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  const Reply reply = find_variable(symbol);
  *size = reply.words[1];
  return reply.status;
}
}
