#include <lanewise/runtime/buffer.hpp>

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>

#include <lanewise/ptx_atoms/errors.hpp>
#include <lanewise/runtime/driver.hpp>

namespace lw::runtime {
namespace {

void* allocate(cudaError_t (*allocator)(void**, std::size_t), const char* call, const char* kind, std::size_t count,
               std::size_t element_bytes) {
  if (count == 0) return nullptr;
  void* memory = nullptr;
  const cudaError_t status =
      count > SIZE_MAX / element_bytes ? cudaErrorMemoryAllocation : allocator(&memory, count * element_bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    const double mebibytes = static_cast<double>(count) * static_cast<double>(element_bytes) / (1 << 20);
    throw Unavailable(fmt::format(
        "There is not enough {} memory for another {:.0f} MiB, so try a smaller problem or close other programs.", kind,
        mebibytes));
  }
  detail::check(status, call);
  return memory;
}

}  // namespace

namespace detail {

void FreeDevice::operator()(void* memory) const { runtime_calls().release(memory); }
void FreePinned::operator()(void* memory) const { cudaFreeHost(memory); }

void* allocate_device(std::size_t count, std::size_t element_bytes) {
  return allocate(runtime_calls().allocate, "cudaMalloc", "GPU", count, element_bytes);
}

void* allocate_pinned(std::size_t count, std::size_t element_bytes) {
  return allocate(cudaMallocHost, "cudaMallocHost", "pinned host", count, element_bytes);
}

void require_range(std::size_t first, std::size_t count, std::size_t size) {
  if (first > size || count > size - first) {
    throw std::out_of_range(fmt::format("{} elements from index {} do not fit a buffer of {}.", count, first, size));
  }
}

}  // namespace detail

void copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  detail::check(detail::runtime_calls().copy(to, from, bytes, cudaMemcpyDefault), "cudaMemcpy");
  wait();  // A copy to the device may return while its last bytes are still on their way.
}

void copy_rows(void* to, const void* from, std::size_t row_bytes, std::size_t rows, std::size_t pitch_bytes) {
  detail::check(detail::runtime_calls().copy_rows(to, row_bytes, from, pitch_bytes, row_bytes, rows, cudaMemcpyDefault),
                "cudaMemcpy2D");
}

void copy_bytes_async(void* to, const void* from, std::size_t bytes, StreamHandle stream) {
  if (bytes != 0)
    detail::check(detail::runtime_calls().copy_async(to, from, bytes, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
}

void fill_bytes(void* device_memory, unsigned char value, std::size_t bytes, StreamHandle stream) {
  if (bytes != 0) detail::check(detail::runtime_calls().fill(device_memory, value, bytes, stream), "cudaMemsetAsync");
}

void fill_rows(void* device_memory, unsigned char value, std::size_t row_bytes, std::size_t rows,
               std::size_t pitch_bytes, StreamHandle stream) {
  detail::check(detail::runtime_calls().fill_rows(device_memory, pitch_bytes, value, row_bytes, rows, stream),
                "cudaMemset2DAsync");
}

}  // namespace lw::runtime
