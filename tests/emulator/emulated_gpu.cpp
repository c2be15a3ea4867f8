#include "emulated_gpu.hpp"

#include <algorithm>
#include <span>

#include <lanewise/runtime/compiler/compiler.hpp>
#include <lanewise/runtime/driver.hpp>

namespace lw::testing {
namespace {

EmulatedGpu* current = nullptr;

constexpr auto succeed = [](auto...) { return CUDA_SUCCESS; };

emulator::Launch shape_of(const CUlaunchConfig& config) {
  const auto size = [](unsigned x, unsigned y, unsigned z) {
    return emulator::Dim3{static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)};
  };
  emulator::Launch launch{.grid = size(config.gridDimX, config.gridDimY, config.gridDimZ),
                          .block = size(config.blockDimX, config.blockDimY, config.blockDimZ),
                          .shared_bytes = config.sharedMemBytes,
                          .arch = current->device.arch};
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    const auto& cluster = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) launch.cluster = size(cluster.x, cluster.y, cluster.z);
  }
  return launch;
}

bool may_start_early(const CUlaunchConfig& config) {
  return std::ranges::any_of(std::span(config.attrs, config.numAttrs), [](const CUlaunchAttribute& attribute) {
    return attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
           attribute.value.programmaticStreamSerializationAllowed != 0;
  });
}

CUresult launch_kernel(const CUlaunchConfig* config, CUfunction function, void** arguments, void**) {
  const auto& program = *reinterpret_cast<const emulator::Program*>(function);
  emulator::Launch launch = shape_of(*config);
  if (emulator::volume(program.cluster) > 0) launch.cluster = program.cluster;
  launch.buffers = current->memory;
  launch.starts_early = may_start_early(*config);
  for (const int parameter : program.parameters) {
    const auto* bytes = static_cast<const std::uint8_t*>(*arguments++);
    launch.parameters.emplace_back(bytes, bytes + program.variables[parameter].bytes);
  }
  emulator::Run run = emulator::run(program, std::move(launch));
  current->launches.push_back(debug::judge_run(program, run, "ptx"));
  // Lines are the PTX's, so say what stands there.
  for (debug::Finding& finding : current->launches.back().findings) {
    const auto found = std::ranges::find(program.code, finding.line, &emulator::Instruction::ptx_line);
    if (found != program.code.end()) finding.message += " The instruction is " + found->text + ".";
  }
  current->memory = std::move(run.buffers);
  return CUDA_SUCCESS;
}

CUresult encode_map(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* base, const cuuint64_t* extents,
                    const cuuint64_t* strides, const cuuint32_t* box, const cuuint32_t*, CUtensorMapInterleave,
                    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill fill) {
  const std::map<CUtensorMapDataType, Type> types{
      {CU_TENSOR_MAP_DATA_TYPE_UINT8, Type::u8},    {CU_TENSOR_MAP_DATA_TYPE_UINT16, Type::b16},
      {CU_TENSOR_MAP_DATA_TYPE_UINT32, Type::s32},  {CU_TENSOR_MAP_DATA_TYPE_FLOAT16, Type::f16},
      {CU_TENSOR_MAP_DATA_TYPE_FLOAT32, Type::f32}, {CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, Type::bf16},
      {CU_TENSOR_MAP_DATA_TYPE_FLOAT64, Type::f64}, {CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, Type::f32}};
  emulator::TensorDescription description{.base = std::bit_cast<std::uint64_t>(base),
                                          .rank = rank,
                                          .swizzle_bytes = swizzle == CU_TENSOR_MAP_SWIZZLE_NONE ? 0 : 16U << swizzle,
                                          .type = types.at(type),
                                          .fill_nan = fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
                                          .rounds_to_tf32 = type == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32};
  description.strides[0] = bits(description.type) / 8;
  std::copy_n(strides, rank - 1, description.strides + 1);
  std::copy_n(extents, rank, description.extents);
  std::copy_n(box, rank, description.box);
  *map = std::bit_cast<CUtensorMap>(description);
  return CUDA_SUCCESS;
}

runtime::detail::Driver emulated_driver() {
  runtime::detail::Driver table{};
  table.current_context = [](CUcontext* context) {
    *context = reinterpret_cast<CUcontext>(current);
    return CUDA_SUCCESS;
  };
  table.load_module = [](CUmodule* module, const void* ptx) {
    *module = reinterpret_cast<CUmodule>(&current->modules.emplace_back(static_cast<const char*>(ptx)));
    return CUDA_SUCCESS;
  };
  table.find_function = [](CUfunction* function, CUmodule module, const char* name) {
    const auto& ptx = *reinterpret_cast<const std::string*>(module);
    *function = reinterpret_cast<CUfunction>(&current->kernels.emplace_back(emulator::load_program(ptx, name)));
    return CUDA_SUCCESS;
  };
  table.active_blocks = [](int* blocks, CUfunction, int, std::size_t) {
    *blocks = 1;
    return CUDA_SUCCESS;
  };
  table.active_clusters = [](int* clusters, CUfunction, const CUlaunchConfig* config) {
    *clusters = current->device.sm_count / static_cast<int>(emulator::volume(shape_of(*config).cluster));
    return CUDA_SUCCESS;
  };
  table.unload_module = succeed;
  table.function_attribute = succeed;
  table.set_function_attribute = succeed;
  table.launch = launch_kernel;
  table.encode_tensor_map = encode_map;
  return table;
}

}  // namespace

void* emulated_encode_tiled() { return reinterpret_cast<void*>(&encode_map); }

EmulatedGpu::EmulatedGpu(int sm, int sm_count) {
  device.name = "the emulator";
  device.arch = device.compile_target = {sm};
  device.sm_count = sm_count;
  device.l2_bytes = 1 << 25;
  device.shared_bytes_per_block = (sm == 90 ? 227 : sm == 80 ? 163 : 99) << 10;
  device.shared_bytes_per_sm = device.shared_bytes_per_block + 1024;
  current = this;
}

EmulatedGpu::~EmulatedGpu() { current = nullptr; }

emulator::Buffer& EmulatedGpu::at(const void* address) {
  constexpr std::uint64_t spacing = emulator::address_of(1) - emulator::address_of(0);
  return memory.at((std::bit_cast<std::uint64_t>(address) - emulator::address_of(0)) / spacing);
}

// With --wrap=NAME the linker calls __wrap_NAME in place of NAME, and gives the original as __real_NAME.
// NOLINTBEGIN(misc-use-internal-linkage)
#define LW_WRAP(Result, name, parameters, symbol)      \
  Result real_##name parameters asm("__real_" symbol); \
  Result wrap_##name parameters asm("__wrap_" symbol); \
  Result wrap_##name parameters

LW_WRAP(const runtime::detail::Driver&, driver, (), "_ZN2lw7runtime6detail6driverEv") {
  static const runtime::detail::Driver emulated = emulated_driver();
  return current != nullptr ? emulated : real_driver();
}

LW_WRAP(runtime::Binary, compile, (const runtime::Source& source), "_ZN2lw7runtime7compileERKNS0_6SourceE") {
  if (current == nullptr) return real_compile(source);
  runtime::Source with_ptx = source;
  with_ptx.keep_ptx = true;
  runtime::Binary binary = real_compile(with_ptx);
  binary.cubin.clear();
  return binary;
}

LW_WRAP(cudaError_t, set_device, (int ordinal), "cudaSetDevice") {
  return current != nullptr ? cudaSuccess : real_set_device(ordinal);
}

LW_WRAP(cudaError_t, fill, (void* to, int value, std::size_t count, cudaStream_t stream), "cudaMemsetAsync") {
  if (current == nullptr) return real_fill(to, value, count, stream);
  emulator::Buffer& buffer = current->at(to);
  const std::size_t offset = std::bit_cast<std::uint64_t>(to) - emulator::address_of(&buffer - current->memory.data());
  if (offset + count > buffer.bytes.size()) return cudaErrorInvalidValue;
  std::fill_n(&buffer.bytes[offset], count, value);
  return cudaSuccess;
}

// NOLINTEND(misc-use-internal-linkage)

}  // namespace lw::testing
