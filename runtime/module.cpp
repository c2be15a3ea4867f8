#include <lanewise/runtime/module.hpp>

#include <fmt/core.h>

#include <array>
#include <utility>

#include <lanewise/runtime/driver.hpp>
#include <lanewise/runtime/toolkit/errors.hpp>

namespace lw::runtime {
namespace {

using detail::check;
using detail::current_context;
using detail::driver;
using detail::ensure_context;

int attribute(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  check(driver().function_attribute(&value, which, function), "cuFuncGetAttribute");
  return value;
}

/// The driver unloads from the current context, but a module's last user may be a thread with another, or none.
void unload(CUmodule module, CUcontext owner) {
  const bool pushed = current_context() != owner && driver().push_context(owner) == CUDA_SUCCESS;
  driver().unload_module(module);
  if (pushed) driver().pop_context(&owner);
}

/// A launch from another GPU's context fails with no more than "invalid resource handle".
void blame_another_gpu(const std::string& kernel, int ordinal) {
  int current = ordinal;
  if (cudaGetDevice(&current) != cudaSuccess || current == ordinal) return;
  throw DeviceError(
      fmt::format("{0} is loaded on GPU {1} but this thread's current GPU is {2}, so call cudaSetDevice({1}) first.",
                  kernel, ordinal, current));
}

/// It points into itself.
class Configuration {
 public:
  Configuration(const Launch& how, bool clustered) {
    config_.gridDimX = how.grid.x;
    config_.gridDimY = how.grid.y;
    config_.gridDimZ = how.grid.z;
    config_.blockDimX = how.block.x;
    config_.blockDimY = how.block.y;
    config_.blockDimZ = how.block.z;
    config_.sharedMemBytes = how.shared_bytes;
    config_.hStream = how.stream;
    config_.attrs = attributes_.data();
    if (clustered) {
      auto& shape = add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim;
      shape.x = how.cluster.x;
      shape.y = how.cluster.y;
      shape.z = how.cluster.z;
    }
    if (how.overlaps)
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
    if (how.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  }
  Configuration(const Configuration&) = delete;
  Configuration& operator=(const Configuration&) = delete;

  [[nodiscard]] const CUlaunchConfig* get() const { return &config_; }

 private:
  CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
    CUlaunchAttribute& added = attributes_.at(config_.numAttrs++);
    added.id = id;
    return added.value;
  }

  std::array<CUlaunchAttribute, 3> attributes_{};
  CUlaunchConfig config_{};
};

}  // namespace

Kernel::Kernel(std::shared_ptr<CUmod_st> module, CUfunc_st* function, std::string name, int ordinal)
    : module_(std::move(module)), function_(function), name_(std::move(name)), ordinal_(ordinal) {}

void Kernel::launch_with(const Launch& how, const void* const* arguments) const {
  ensure_context(ordinal_);
  const Configuration config(how, how.cluster.count() > 1);
  const CUresult status = driver().launch(config.get(), function_, const_cast<void**>(arguments), nullptr);
  if (is_one_of(status, CUDA_ERROR_INVALID_HANDLE, CUDA_ERROR_INVALID_CONTEXT)) blame_another_gpu(name_, ordinal_);
  if (status != CUDA_SUCCESS) check(status, "cuLaunchKernelEx of " + name_);
}

KernelAttributes Kernel::attributes() const {
  ensure_context(ordinal_);
  return {.registers = attribute(function_, CU_FUNC_ATTRIBUTE_NUM_REGS),
          .local_bytes = attribute(function_, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
          .static_shared_bytes = attribute(function_, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
          .most_threads = attribute(function_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)};
}

int Kernel::blocks_per_sm(int threads, int shared_bytes) const {
  ensure_context(ordinal_);
  int blocks = 0;
  check(driver().active_blocks(&blocks, function_, threads, shared_bytes),
        "cuOccupancyMaxActiveBlocksPerMultiprocessor");
  return blocks;
}

int Kernel::resident_clusters(const Launch& how) const {
  ensure_context(ordinal_);
  const Configuration config(how, true);
  int clusters = 0;
  check(driver().active_clusters(&clusters, function_, config.get()), "cuOccupancyMaxActiveClusters");
  return clusters;
}

Module::Module(const Device& device, const Binary& binary)
    : ordinal_(device.ordinal), shared_bytes_per_block_(device.shared_bytes_per_block) {
  device.make_current();
  CUmodule module = nullptr;
  check(driver().load_module(&module,
                             binary.cubin.empty() || device.is_emulated ? binary.ptx.c_str() : binary.cubin.data()),
        "cuModuleLoadData");
  handle_.reset(module, [owner = current_context()](CUmodule loaded) { unload(loaded, owner); });
}

Kernel Module::kernel(const std::string& name) const {
  ensure_context(ordinal_);
  CUfunction function = nullptr;
  check(driver().find_function(&function, handle_.get(), name.c_str()), "cuModuleGetFunction of " + name);
  // Raised once, here, so that a launch changes nothing and threads can share the kernel.
  const int room = shared_bytes_per_block_ - attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  check(driver().set_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, room),
        "cuFuncSetAttribute");
  if (has_clusters({attribute(function, CU_FUNC_ATTRIBUTE_BINARY_VERSION)})) {
    check(driver().set_function_attribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
          "cuFuncSetAttribute");
  }
  return {handle_, function, name, ordinal_};
}

}  // namespace lw::runtime
