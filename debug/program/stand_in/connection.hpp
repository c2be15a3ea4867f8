// The state that the stand-in libraries share, and their line to the emulated GPU.
#pragma once

#include <cuda_runtime_api.h>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/debug/program/stand_in/protocol.hpp>

namespace lw::debug::stand_in {

using protocol::Call;

struct Reply {
  cudaError_t status = cudaSuccess;
  std::array<std::uint64_t, 3> words{};
  std::string data;
};

/// Any thread may call. The reply's data goes to `into`, if that is given.
Reply ask(Call call, std::array<std::uint64_t, 3> words = {}, std::string_view data = {}, void* into = nullptr);

template <class Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }
inline void* pointer_to(std::uint64_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): device addresses arrive as numbers.
}

/// Ends the program, and has lanewise say that it lacks `what`.
[[noreturn]] void lack(const char* what);

/// Notes a failure for cudaGetLastError.
cudaError_t noted(cudaError_t status);
cudaError_t& last_error();

using Work = std::function<cudaError_t()>;
/// Does the work now, which is one of the orders that streams allow, or else adds it to the graph being captured.
cudaError_t enqueue(cudaStream_t stream, Work work);
/// Prints what kernels have printed, as CUDA does when the host waits.
cudaError_t synchronize();
void hold_output(std::string_view text);

/// A distinct handle, for objects that need no state.
template <class Handle>
Handle new_handle() {
  return reinterpret_cast<Handle>(new char);
}

cudaError_t allocate(void** pointer, std::size_t bytes, cudaMemoryType type);
cudaError_t release(void* pointer);
cudaError_t copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind = cudaMemcpyDefault);
cudaError_t fill(void* to, std::size_t bytes, std::string_view pattern);

/// By its number, which the runtime and the driver share.
int device_attribute(int attribute);

struct Kernel;
/// `function` is a kernel's host stub, or a `Kernel`. Null if it is neither.
Kernel* kernel_of(const void* function);
Kernel* add_kernel(std::uint64_t module, const char* name);
std::uint64_t add_module(const void* image);
cudaError_t launch(const void* function, const cudaLaunchConfig_t& config, void** arguments);

/// The stand-in for one of the driver's functions, or null.
void* driver_function(const char* name);

}  // namespace lw::debug::stand_in
