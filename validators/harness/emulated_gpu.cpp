#include <lanewise/validators/harness/emulated_gpu.hpp>

#include <fmt/core.h>
#include <algorithm>
#include <cstring>
#include <mutex>

#include <lanewise/emulator/device.hpp>
#include <lanewise/output/result.hpp>
#include <lanewise/ptx_atoms/archs.hpp>
#include <lanewise/ptx_atoms/sm_limits.cuh>
#include <lanewise/runtime/compiler/compiler.hpp>
#include <lanewise/runtime/driver.hpp>

namespace lw::validators {

struct EmulatedGpu::State {
  /// What a CUfunction points to.
  struct Function {
    emulator::Device::Module* module = nullptr;
    std::string name;
  };
  emulator::Device device;
  OnLaunch on_launch;
  runtime::detail::StandIn stand_in;
  std::list<Function> functions;
  std::mutex mutex;
};

namespace {

using emulator::Address;
using Function = EmulatedGpu::State::Function;

/// The calls that it takes are plain functions, so they find it here.
EmulatedGpu::State*& current() {
  static EmulatedGpu::State* state = nullptr;
  return state;
}

/// Holds the device for one call.
class Held {
 public:
  EmulatedGpu::State* operator->() const { return current(); }

 private:
  std::scoped_lock<std::mutex> lock_{current()->mutex};
};

void throw_first_error(const emulator::Program& program, const emulator::Run& run) {
  const std::string& kernel = program.functions[program.kernel].name;
  std::string unordered;
  for (const emulator::Fault& fault : run.faults) {
    if (!fault.is_error()) continue;
    const std::string text = fmt::format("The emulator found a fault in {}, at line {} of its PTX: {}", kernel,
                                         program.line(fault.site), fault.message);
    if (!run.finished || !is_one_of(fault.kind, emulator::FindingKind::race, emulator::FindingKind::missing_wait))
      throw runtime::DeviceError(text);
    if (unordered.empty()) unordered = text;
  }
  if (!unordered.empty()) throw runtime::OrderingError(unordered);
  if (!run.finished) throw Unavailable(fmt::format("The emulator did not finish {}. {}", kernel, run.limit));
}

emulator::Launch shape_of(const CUlaunchConfig& config) {
  const auto size = [](unsigned x, unsigned y, unsigned z) {
    return emulator::Dim3{static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)};
  };
  emulator::Launch launch{.grid = size(config.gridDimX, config.gridDimY, config.gridDimZ),
                          .block = size(config.blockDimX, config.blockDimY, config.blockDimZ),
                          .shared_bytes = config.sharedMemBytes,
                          .step_limit = 20 * emulator::default_step_limit};
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    const auto& cluster = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) launch.cluster = size(cluster.x, cluster.y, cluster.z);
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
      launch.starts_early = attribute.value.programmaticStreamSerializationAllowed != 0;
  }
  return launch;
}

CUresult launch_kernel(const CUlaunchConfig* config, CUfunction handle, void** arguments, void**) {
  const Held gpu;
  const Function& function = *reinterpret_cast<const Function*>(handle);
  const emulator::Program& program = function.module->kernel(function.name);
  emulator::Launch launch = shape_of(*config);
  launch.parameters = emulator::parameters_from(program, arguments);
  launch.follows_values = static_cast<bool>(gpu->on_launch);
  const emulator::Run run = gpu->device.launch(*function.module, function.name, std::move(launch));
  gpu->on_launch ? gpu->on_launch(program, run) : throw_first_error(program, run);
  return CUDA_SUCCESS;
}

CUresult encode_map(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* base, const cuuint64_t* extents,
                    const cuuint64_t* strides, const cuuint32_t* box, const cuuint32_t* steps,
                    CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle, CUtensorMapL2promotion,
                    CUtensorMapFloatOOBfill fill) {
  *map = std::bit_cast<CUtensorMap>(emulator::encode_tensor_map(
      {type, rank, std::bit_cast<Address>(base), extents, strides, box, steps, interleave, swizzle, fill}));
  return CUDA_SUCCESS;
}

runtime::detail::Driver emulated_driver() {
  constexpr auto succeed = [](auto...) { return CUDA_SUCCESS; };
  runtime::detail::Driver table{};
  table.current_context = [](CUcontext* context) {
    *context = reinterpret_cast<CUcontext>(current());
    return CUDA_SUCCESS;
  };
  table.load_module = [](CUmodule* module, const void* ptx) {
    *module = reinterpret_cast<CUmodule>(&Held()->device.load(static_cast<const char*>(ptx)));
    return CUDA_SUCCESS;
  };
  table.unload_module = [](CUmodule handle) {
    const Held gpu;
    const auto* const module = reinterpret_cast<const emulator::Device::Module*>(handle);
    gpu->functions.remove_if([&](const Function& one) { return one.module == module; });
    gpu->device.unload(*module);
    return CUDA_SUCCESS;
  };
  table.find_function = [](CUfunction* function, CUmodule module, const char* name) {
    const Function found{reinterpret_cast<emulator::Device::Module*>(module), name};
    *function = reinterpret_cast<CUfunction>(&Held()->functions.emplace_back(found));
    return CUDA_SUCCESS;
  };
  table.active_blocks = [](int* blocks, CUfunction, int, std::size_t) {
    *blocks = 1;
    return CUDA_SUCCESS;
  };
  table.active_clusters = [](int* clusters, CUfunction, const CUlaunchConfig* config) {
    *clusters = current()->device.sm_count() / static_cast<int>(emulator::volume(shape_of(*config).cluster));
    return CUDA_SUCCESS;
  };
  table.function_attribute = succeed;
  table.set_function_attribute = succeed;
  table.launch = launch_kernel;
  table.encode_tensor_map = encode_map;
  return table;
}

cudaError_t copy_bytes(void* to, const void* from, std::size_t count, cudaMemcpyKind) {
  const Held gpu;
  emulator::Device& device = gpu->device;
  if (const auto at = std::bit_cast<Address>(from); device.find(at) != nullptr) from = device.read(at, count).data();
  if (const auto at = std::bit_cast<Address>(to); device.find(at) != nullptr) to = device.write(at, count).data();
  std::memmove(to, from, count);
  return cudaSuccess;
}

cudaError_t download_rows(void* to, std::size_t to_pitch, const void* from, std::size_t pitch, std::size_t row_bytes,
                          std::size_t rows, cudaMemcpyKind kind) {
  for (std::size_t row = 0; row < rows; ++row)
    copy_bytes(static_cast<char*>(to) + row * to_pitch, static_cast<const char*>(from) + row * pitch, row_bytes, kind);
  return cudaSuccess;
}

cudaError_t fill_rows(void* to, std::size_t pitch, int value, std::size_t row_bytes, std::size_t rows, cudaStream_t) {
  const Held gpu;
  for (std::size_t row = 0; row < rows; ++row)
    std::ranges::fill(gpu->device.write(std::bit_cast<Address>(to) + row * pitch, row_bytes), value);
  return cudaSuccess;
}

runtime::detail::RuntimeCalls emulated_calls() {
  constexpr auto succeed = [](auto...) { return cudaSuccess; };
  return {.set_device = succeed,
          .release =
              [](void* memory) {
                return Held()->device.release(std::bit_cast<Address>(memory)) ? cudaSuccess : cudaErrorInvalidValue;
              },
          .allocate =
              [](void** memory, std::size_t bytes) {
                *memory = std::bit_cast<void*>(Held()->device.allocate(bytes));
                return cudaSuccess;
              },
          .copy = copy_bytes,
          .copy_async = [](void* to, const void* from, std::size_t count, cudaMemcpyKind kind,
                           cudaStream_t) { return copy_bytes(to, from, count, kind); },
          .copy_rows = download_rows,
          .fill = [](void* to, int value, std::size_t count,
                     cudaStream_t stream) { return fill_rows(to, count, value, count, 1, stream); },
          .fill_rows = fill_rows,
          .wait = succeed,
          .query = succeed};
}

runtime::Device described(const emulator::Device& device) {
  const int shared_bytes = limits_of(device.arch()).shared_bytes_per_block;
  return {.name = std::string(output::emulator_name),
          .arch = device.arch(),
          .compile_target = device.arch(),
          .sm_count = device.sm_count(),
          .l2_bytes = 1 << 25,
          .shared_bytes_per_block = shared_bytes,
          .shared_bytes_per_sm = shared_bytes + SmLimits::reserved_shared_bytes,
          .memory_bytes = std::size_t{1} << 32,
          .is_emulated = true};
}

}  // namespace

EmulatedGpu::EmulatedGpu(Arch arch, int sm_count, OnLaunch on_launch)
    : state_(new State{emulator::Device(arch, sm_count), std::move(on_launch)}) {
  if (runtime::driver_assembles(arch)) {
    throw Unavailable(fmt::format(
        "{} does not build for {}, so that cannot be emulated; it builds for {} to {}.", runtime::compiler_version(),
        arch_name(arch), arch_name(runtime::compiler_archs().front()), arch_name(runtime::compiler_archs().back())));
  }
  state_->stand_in = {described(state_->device), emulated_driver(), emulated_calls()};
  current() = state_.get();
  runtime::detail::stand_in() = &state_->stand_in;
  runtime::every_binary_keeps_ptx() = true;
}

EmulatedGpu::~EmulatedGpu() {
  current() = nullptr;
  runtime::detail::stand_in() = nullptr;
  runtime::every_binary_keeps_ptx() = false;
}

emulator::Device& EmulatedGpu::emulated() const { return state_->device; }

}  // namespace lw::validators
